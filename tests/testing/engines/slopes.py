"""A scalar engine that stores local derivatives, with one loop. No case is too hard for it."""

import itertools
import math

serials = itertools.count()


def wrap(x):
    return x if isinstance(x, Scalar) else Scalar(x)


class Scalar:
    def __init__(self, data, *links):
        self.data, self.grad, self.links, self.serial = data, 0.0, links, next(serials)

    def __add__(self, other):
        other = wrap(other)
        return Scalar(self.data + other.data, (self, 1), (other, 1))

    def __mul__(self, other):
        other = wrap(other)
        return Scalar(self.data * other.data, (self, other.data), (other, self.data))

    def __sub__(self, other):
        other = wrap(other)
        return Scalar(self.data - other.data, (self, 1), (other, -1))

    def __truediv__(self, other):
        other = wrap(other)
        y = self.data / other.data
        return Scalar(y, (self, 1 / other.data), (other, -y / other.data))

    def sin(self):
        return Scalar(math.sin(self.data), (self, math.cos(self.data)))

    def cos(self):
        return Scalar(math.cos(self.data), (self, -math.sin(self.data)))

    def sqrt(self):
        return Scalar(self.data**0.5, (self, 0.5 / self.data**0.5))

    def leaky_relu(self, leak=0.05):
        slope = 1 if self.data >= 0 else leak
        return Scalar(slope * self.data, (self, slope))

    def __abs__(self):
        return Scalar(abs(self.data), (self, math.copysign(1, self.data)))

    def backward(self):
        nodes, pending = {self}, [self]
        while pending:
            new = {operand for operand, _ in pending.pop().links} - nodes
            nodes |= new
            pending += new
        for node in nodes:
            if node.links:
                node.grad = 0.0
        self.grad = 1.0
        for node in sorted(nodes, key=lambda node: -node.serial):
            for operand, slope in node.links:
                operand.grad += slope * node.grad
