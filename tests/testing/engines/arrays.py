"""An engine of NumPy arrays, whose gradients start as None."""

import numpy as np


def unbroadcast(g, shape):
    g = g.sum(tuple(range(g.ndim - len(shape))))
    return g.sum(tuple(at for at, n in enumerate(shape) if n == 1), keepdims=True)


def wrap(x):
    return x if isinstance(x, Tensor) else Tensor(x)


class Tensor:
    def __init__(self, data, *links):
        self.data, self.grad, self.links = np.array(data, float), None, links

    def __add__(self, other):
        a, b = self, wrap(other)
        return Tensor(
            a.data + b.data,
            (a, lambda g: unbroadcast(g, a.data.shape)),
            (b, lambda g: unbroadcast(g, b.data.shape)),
        )

    def __mul__(self, other):
        a, b = self, wrap(other)
        return Tensor(
            a.data * b.data,
            (a, lambda g: unbroadcast(g * b.data, a.data.shape)),
            (b, lambda g: unbroadcast(g * a.data, b.data.shape)),
        )

    def __sub__(self, other):
        return self + other * -1

    def __matmul__(self, other):
        a = self.data.reshape(-1, self.data.shape[-1])
        b = other.data.reshape(len(other.data), -1)
        return Tensor(
            self.data @ other.data,
            (self, lambda g: (g.reshape(len(a), -1) @ b.T).reshape(self.data.shape)),
            (other, lambda g: (a.T @ g.reshape(len(a), -1)).reshape(other.data.shape)),
        )

    def tanh(self):
        y = np.tanh(self.data)
        return Tensor(y, (self, lambda g: g * (1 - y * y)))

    def softmax(self, axis=-1):
        e = np.exp(self.data - self.data.max())
        y = e / e.sum(axis, keepdims=True)
        return Tensor(y, (self, lambda g: y * (g - (g * y).sum(axis, keepdims=True))))

    def sum(self, axis=None, keepdims=False):
        kept = self.data.sum(axis, keepdims=True).shape
        total = self.data.sum(axis, keepdims=keepdims)
        return Tensor(total, (self, lambda g: g.reshape(kept) * np.ones(self.data.shape)))

    def mean(self, axis=None):
        total = self.sum(axis)
        count = self.data.size / total.data.size
        return Tensor(total.data / count, (total, lambda g: g / count))

    def transpose(self, axes=None):
        back = axes and np.argsort(axes)
        return Tensor(self.data.transpose(axes), (self, lambda g: g.transpose(back)))

    def __getitem__(self, key):
        def back(g):
            found = np.zeros(self.data.shape)
            np.add.at(found, key, g)
            return found

        return Tensor(self.data[key], (self, back))

    def receive(self, g):
        self.grad = g if self.grad is None else self.grad + g

    def backward(self):
        order = {}

        def visit(node):
            if node not in order:
                for operand, _ in node.links:
                    visit(operand)
                order[node] = None

        visit(self)
        self.grad = np.ones(self.data.shape)
        for node in reversed(order):
            for operand, rule in node.links:
                operand.receive(rule(node.grad))
