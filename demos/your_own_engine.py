"""Write your own engine in four stages, and have each one graded. See docs/your_own_engine.md.

To make it an exercise, empty the methods of one stage, and write them again.
"""

import itertools
import math

import autograd_lite as ag
from autograd_lite import testing

serials = itertools.count()


class Skeleton:
    """A number. Each of its `links` is an operand, with the local derivative by that operand."""

    def __init__(self, data, links=()):
        self.data, self.grad, self.links, self.serial = data, 0.0, links, next(serials)

    def result(self, data, *links):
        return type(self)(data, links)

    def __add__(self, other):
        return self.result(self.data + other.data, (self, 1.0), (other, 1.0))


class Stage1(Skeleton):
    """The chain rule: multiply along each path, and add the paths."""

    def backward(self, gradient=1.0):
        self.grad += gradient
        for operand, slope in self.links:
            operand.backward(gradient * slope)


class Stage2(Stage1):
    """More ops: each needs only its value and its local derivatives."""

    def __mul__(self, other):
        return self.result(self.data * other.data, (self, other.data), (other, self.data))

    def __pow__(self, n):
        return self.result(self.data**n, (self, n * self.data ** (n - 1) if n else 0.0))

    def tanh(self):
        y = math.tanh(self.data)
        return self.result(y, (self, 1 - y**2))


class Stage3(Stage2):
    """Ops that are made of other ops need no derivative."""

    def __neg__(self):
        return self * self.result(-1.0)

    def __sub__(self, other):
        return self + -other

    def __truediv__(self, other):
        return self * other**-1


class Stage4(Stage3):
    """Visit each node once, after all its users. A user is always younger than its operands."""

    def backward(self):
        gradients = {self: 1.0}
        while gradients:
            node = max(gradients, key=lambda node: node.serial)
            gradient = gradients.pop(node)
            node.grad += gradient
            for operand, slope in node.links:
                gradients[operand] = gradients.get(operand, 0.0) + gradient * slope


if __name__ == "__main__":
    for stage in Stage1, Stage2, Stage3, Stage4:
        report = testing.grade(stage)
        print(f"{stage.__doc__}\n  {report.verdict}: {', '.join(report.passed)}")
        for finding in report.findings:
            print(f"  {finding.kind}: {finding.title}")

    print("\nThe gradients of tanh(a b + a):")
    for name, engine in ("yours", Stage4), ("engine.py", ag.Value):
        a, b = engine(0.5), engine(-2.0)
        (a * b + a).tanh().backward()
        print(f"  {name}: {a.grad:.4f} {b.grad:.4f}")
