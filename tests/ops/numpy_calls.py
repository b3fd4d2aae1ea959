"""Calls of every NumPy function that nodes support, as text: `a` and `b` have the shapes given."""

import numpy as np

ONE_OPERAND = """
    negative positive square sqrt exp exp2 expm1 log log2 log10 log1p reciprocal abs fabs sign
    sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arctanh deg2rad rad2deg radians degrees
    conjugate real copy sum mean prod max min amax amin var std transpose matrix_transpose
    ravel squeeze atleast_1d atleast_2d atleast_3d flip fliplr flipud rot90 diag diagonal triu tril
    trace cumsum cumprod diff sort median trapezoid linalg.norm iscomplexobj
    argmax argmin argsort isnan isinf isfinite any all shape ndim size zeros_like ones_like
"""
TWO_OPERANDS = """
    add subtract multiply divide power remainder maximum minimum arctan2 hypot logaddexp
    dot matmul outer inner kron cross append less less_equal greater greater_equal equal not_equal
    isclose allclose
"""
OTHERS = {
    ((), ()): """
        np.ravel(a); np.atleast_2d(a, b); np.expand_dims(a, 0); np.tile(a, 2); np.repeat(a, 2)
        np.hstack([a, 1, b]); np.append(a, b); np.column_stack([a, b]); np.broadcast_to(a, (2, 1))
        np.cumsum(a); np.kron(a, b); np.inner(a, b); np.einsum(',', a, b); a % b; 2 % a
        np.isnan(a); np.squeeze(a); np.roll(a, 1); np.flip(a); np.argmax(a); np.tensordot(a, b, 0)
        np.array([[a, -b], [1, 0]]) @ np.array([b, 2.0]); np.linalg.norm(np.array([a, 1, b]))
        np.trace(np.dot(np.array([[a, 0], [b, a]]), np.ones((2, 2)))); np.sin(np.array([a, b]))
        np.array([[a, b], [b, a]]).T[0] * a; np.hypot(np.array([a, b]), np.array([b, b]))
        np.linalg.norm(np.array([[a, 1], [b, a]]), axis=0); np.log2(np.array([a, b]))
        np.mean([a, b, 1]); np.std(np.array([a, b])); np.sum(a, 0); np.polyval([a, 2, 1], b); a.real
        np.block([[a, 1], [b, a]]); np.diag([a, b]); np.cross([a, 1, b], [0, a, 1]); np.pad(a, 1)
    """,
    ((3,), (3,)): """
        np.diag(a); np.diag(a, -1); np.triu(a); np.vdot(a, b); np.arccosh(1 + a); (a - 0.5) % -b
        np.stack([a, b], 1); np.concatenate([a, b]); np.hstack([a, [1, 2], b]); np.vstack([a, b])
        np.dstack([a, b]); np.column_stack([a, b]); np.append(a, 2.0); np.hsplit(a, 3)
        np.where(a > b, a, b); np.clip(a, 0.3, b); np.logical_and(a > 0.5, b > 0.5)
        np.logical_or(a > 0.5, b > 0.5); np.logical_not(a > b); np.invert(a > b)
        np.bitwise_and(a > b, a > 0.5); np.bitwise_or(a > b, a > 0.5); np.empty_like(a).shape
        b[np.argsort(a)]; b[a.argmax()] * a[np.argmin(b)]; np.argsort(a)[::-1]; np.sort(a)[-2:]
        np.cross(a, [0, 0, 1]); np.cross(a[:2], b); np.cross(a[:2], b[:2]); np.einsum('i,j', a, b)
        np.pad(a, 2); np.pad(a, (1, 4), 'reflect'); np.pad(a, 1, constant_values=(b[0], 2))
        np.diff(a, 2); np.diff(a, prepend=0, append=b); np.diff(a > b); np.cumsum(a > b)
        np.array([a, 2 * b]) @ b; np.asarray(a)[::-1] + b; np.array([a[0], b @ a, 1.0])
        np.linalg.norm(a, 1); np.linalg.norm(a, 3); np.linalg.norm(a, -np.inf); np.linalg.norm(a, 0)
        np.allclose(a, a + 1e-9); np.isclose(a, b, atol=0.2); np.isfinite(a / (a > b))
        np.roll(a > b, 1) + (a > 0.5); np.array_split(a, 2); np.split(a, [2, 1]); np.delete(a, 1)
        np.delete(a, np.s_[::2]); np.insert(a, 1, b[0]); np.insert(np.ones(2, b.dtype), 1, b[0])
        np.convolve(a, b); np.correlate(a, b[:2], 'same'); np.take(a, [4, 0], mode='wrap')
        np.full_like(a, 2); np.full_like(a, b[0]); np.add.reduce(a); np.maximum.reduce(a)
        a[np.argmax(b > 0.5)]; np.pad(a, 2, 'linear_ramp', end_values=(1, 2))
        np.pad(a, 4, 'reflect', reflect_type='odd'); np.pad(a, 2, 'minimum', stat_length=2)
    """,
    ((2, 3), (3, 2)): """
        a.flatten(); a.ravel('F'); np.reshape(a, (3, 2), order='F'); a.copy().mT; a[:1].squeeze(0)
        np.expand_dims(a, (0, -1)); a.swapaxes(0, 1); np.broadcast_to(a, (2, 2, 3)); a.trace(1)
        a.repeat([1, 0, 2], axis=1); np.repeat(a, 2); np.tile(a, (2, 1, 2))
        np.roll(a, (1, -1), (0, 1))
        np.hstack([a, b.T]); np.append(a, b.T, axis=0); np.column_stack([b, a[0]]); np.flip(a, 1)
        np.split(a, 3, axis=-1); np.hsplit(a, [1]); np.vsplit(a, 2); np.diag(a, 1); a.diagonal(-1)
        np.pad(a, ((0, 1), (2, 0)), constant_values=((1, 2), (3, 4))); np.pad(a, 1, mode='edge')
        np.pad(a, [(1, 0)], 'wrap'); np.pad(a, 1, 'symmetric'); np.triu(a, 1); np.tril(m=a, k=-1)
        np.einsum('ij,jk->ki', a, b); np.einsum('ij,ji', a, b); np.einsum('ba', a)
        np.einsum('ij,jk,kl->l', a, b, a, optimize=True); np.einsum('ij,ij->i', a, a[:1])
        np.einsum(a, [0, 1], b, [1, 2], [2]); np.einsum(a, [0, 1], b, [1, 2]); np.kron(a, b[0])
        np.tensordot(a, b, 1); np.tensordot(a, b, 0); np.tensordot(a, b, ([0, 1], [1, 0]))
        np.cross(a, b, axisb=0, axisc=0); a.cumsum(0); np.diff(a, axis=0, append=1); np.sort(a, 0)
        np.sort(a, axis=None); a.argmax(1); np.argmin(a, keepdims=True); a.argsort(0)
        (a > 0.5).any(0); np.take_along_axis(a, b.T.argsort(1), 1); a.take([2, 2], 1)
        np.median(a, 1, keepdims=True); np.pad(a, 1, 'median'); np.pad(a, (1, 2), 'mean')
        np.pad(a, 1, 'maximum', stat_length=((1, 2), (2, 1))); np.pad(a, (2, 1), 'linear_ramp')
        np.linalg.norm(a, 2); np.linalg.norm(b, -2, keepdims=True); np.linalg.norm(a, 'nuc')
        np.linalg.norm(a, 1); np.linalg.norm(a, np.inf, keepdims=True); np.linalg.norm(a, 'fro')
        np.linalg.norm(a, -1, (1, 0)); np.linalg.norm(a, ord=2, axis=1); np.zeros_like(a, dtype=int)
    """,
    ((2, 2, 2), (2, 2)): """
        np.moveaxis(a, 0, -1); np.rollaxis(a, 2); np.dsplit(a, 2); np.trace(a, 0, 1, 2); np.tril(a)
        np.einsum('...ij,...jk', a, b); np.einsum('iii->i', a); np.einsum('iji,...j->...', a, b)
        np.einsum('i...,i...->...', a, b); np.tensordot(a, b); np.inner(a, b)
        np.linalg.solve(a + 2 * np.eye(2), b); np.linalg.solve(a + 2 * np.eye(2), b[0])
        np.linalg.solve(b + 2 * np.eye(2), a); np.linalg.inv(a + 2 * np.eye(2)); np.linalg.det(a)
        np.linalg.slogdet(a + np.diag([2, -3])); np.linalg.cholesky(a + 2 * np.eye(2))
        np.linalg.norm(a, 'nuc', (2, 0)); np.linalg.matrix_power(a, 5); np.median(a, (0, 2))
    """,
    ((3, 3), (3,)): """
        np.linalg.solve(a + 3 * np.eye(3), b); np.linalg.solve(np.tri(3).astype(b.dtype), b)
        np.linalg.inv(a + 3 * np.eye(3)); np.linalg.det(a); np.linalg.det(np.outer(b, b) + a * b)
        np.linalg.slogdet(a - 4 * np.eye(3)).logabsdet; np.linalg.det(a[:1, :1])
        np.linalg.cholesky(a + 3 * np.eye(3)); np.linalg.cholesky(a + 3 * np.eye(3), upper=True)
        np.linalg.det(np.kron(a, a) / 3 + np.eye(9)); np.linalg.det(np.vstack([a[:2], a[:1]]))
        np.linalg.matrix_power(a + 3 * np.eye(3), -2); np.block([[a, b[:, None]], [b, b[0]]])
    """,
}
CALLS = [
    *((f"np.{name}(a)", ((2, 3), ())) for name in ONE_OPERAND.split()),
    *((f"np.{name}(a, b)", ((2, 3), (3,))) for name in TWO_OPERANDS.split()),
    *(
        (call.strip(), shapes)
        for shapes, text in OTHERS.items()
        for call in text.strip().replace("\n", ";").split(";")
    ),
]


def function(text):
    return eval(f"lambda a, b: {text}", {"np": np})
