"""A scalar engine in which each result keeps a closure. Some ops are built on others."""

import math


class Value:
    def __init__(self, data, children=()):
        self.data, self.grad = data, 0.0
        self.children, self.rule = set(children), lambda: None

    def __add__(self, other):
        other = other if isinstance(other, Value) else Value(other)
        total = Value(self.data + other.data, (self, other))

        def rule():
            self.grad += total.grad
            other.grad += total.grad

        total.rule = rule
        return total

    def __mul__(self, other):
        other = other if isinstance(other, Value) else Value(other)
        product = Value(self.data * other.data, (self, other))

        def rule():
            self.grad += other.data * product.grad
            other.grad += self.data * product.grad

        product.rule = rule
        return product

    def __pow__(self, n):
        assert isinstance(n, int | float)
        power = Value(self.data**n, (self,))

        def rule():
            self.grad += n * self.data ** (n - 1) * power.grad

        power.rule = rule
        return power

    def exp(self):
        e = Value(math.exp(self.data), (self,))

        def rule():
            self.grad += e.data * e.grad

        e.rule = rule
        return e

    def log(self):
        logarithm = Value(math.log(self.data), (self,))

        def rule():
            self.grad += logarithm.grad / self.data

        logarithm.rule = rule
        return logarithm

    def tanh(self):
        t = Value(math.tanh(self.data), (self,))

        def rule():
            self.grad += (1 - t.data**2) * t.grad

        t.rule = rule
        return t

    def relu(self):
        r = Value(max(self.data, 0), (self,))

        def rule():
            self.grad += (self.data > 0) * r.grad

        r.rule = rule
        return r

    def sigmoid(self):
        e = self.exp()
        return e / (e + 1)

    def __neg__(self):
        return self * -1

    def __sub__(self, other):
        return self + -other

    def __truediv__(self, other):
        return self * other**-1

    def __radd__(self, other):
        return self + other

    def __rmul__(self, other):
        return self * other

    def __rsub__(self, other):
        return -self + other

    def __rtruediv__(self, other):
        return self**-1 * other

    def backward(self):
        order, seen = [], set()

        def visit(node):
            if node not in seen:
                seen.add(node)
                for child in node.children:
                    visit(child)
                order.append(node)

        visit(self)
        self.grad = 1.0
        for node in reversed(order):
            node.rule()
