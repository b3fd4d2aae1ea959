"""For each op in the catalogue, functions that apply it and the shapes that they take."""

import numpy as np

import autograd_lite as ag
from autograd_lite.engine import OPS
from autograd_lite.ops.indexing import ARRAY


def op(name, **settings):
    return lambda *operands: OPS[name](*operands, **settings)


def definite(name):
    return lambda a, *others: OPS[name](a + 7 * np.eye(2), *others)


def squared_factor(name):
    """Its singular values lie apart, and the square hides the signs that LAPACK chooses."""
    return lambda a: OPS[name](a / 4 + np.eye(*a.shape) * [[9], [4], [0]][: len(a)]) ** 2


def moved_back(name, settings):
    like = np.ones((2, 2))
    return lambda x: op(f"{name}_back", **settings)(x, like), [OPS[name](like, **settings).shape]


def over_axes(function):
    return [
        (function, [(2, 2)]),
        (lambda x: function(x, axis=1), [(2, 3)]),
        (lambda x: function(x, axis=(0, -1)), [(2, 1, 2)]),
    ]


MATMULS = [[(2, 3), (3, 2)], [(3,), (3,)], [(2,), (2, 3)], [(3, 2), (2,)], [(2, 1, 2), (2, 2)]]
MOVES = {
    "roll": {"shift": 1}, "flip": {"axis": 1}, "rot90": {}, "repeat": {"repeats": (2, 0, 1, 1)},
    "tile": {"reps": 2}, "diagonal": {}, "delete": {"obj": 1},
    "pad": {"pad_width": ((1, 0), (0, 0)), "mode": "edge"},
}  # fmt: skip
SVD = ["svd_u", "svd_s", "svd_vt", "polar", "nuclear_norm"]
PICKS = np.array([2, 0, 2])
SLIDING = {"strides": (2,), "padding": ((1, 0),)}
DILATED, POOLED = {**SLIDING, "dilation": (2,)}, {**SLIDING, "size": (3,)}
SIGNAL = np.array([1.0, 3.0, 2.0, 0.0]).reshape(1, 4, 1)
STRUCTURAL = {
    "convolve": [(op("convolve", **DILATED), [(1, 4, 1), (2, 1, 2)])],
    "convolve_to_input": [
        (lambda s, w: OPS["convolve_to_input"](s, w, SIGNAL, **DILATED), [(1, 2, 2), (2, 1, 2)])
    ],
    "convolve_to_kernel": [
        (
            lambda x, s: OPS["convolve_to_kernel"](x, s, np.ones((2, 1, 2)), **DILATED),
            [(1, 4, 1), (1, 2, 2)],
        )
    ],
    "max_pool": [(op("max_pool", **POOLED), [(1, 4, 1)])],
    "to_maxima": [(lambda s: OPS["to_maxima"](SIGNAL, s, **POOLED), [(1, 2, 1)])],
    "at_maxima": [(lambda x: OPS["at_maxima"](SIGNAL, x, **POOLED), [(1, 4, 1)])],
    "average_pool": [(op("average_pool", **POOLED), [(1, 4, 1)])],
    "spread": [(lambda s: OPS["spread"](s, SIGNAL, **POOLED), [(1, 2, 1)])],
    "cast": [(op("cast", dtype=np.dtype(float)), [()]), (op("cast", dtype=float), [()])],
    "integers": [(op("integers"), [(2,)])],
    **{name: [(op(name, **settings), [(2, 2)])] for name, settings in MOVES.items()},
    **{f"{name}_back": [moved_back(name, settings)] for name, settings in MOVES.items()},
    "length": [
        *over_axes(lambda x, axis=None: ag.norm(x + 4.0, axis=axis)),
        (lambda x: ag.norm(x - [4.0, -4.0], 3), [(2,)]),
    ],
    "cumsum": [(op("cumsum", axis=1), [(2, 3)])],
    "argsort": [(op("argsort", axis=0), [(3,)])],
    "argmax": [(op("argmax", axis=0, keepdims=False), [(3,)])],
    "argmin": [(op("argmin", axis=0, keepdims=True), [(3,)])],
    "permute": [(lambda x: op("permute", axis=0)(x, np.array([1.0, 2.0, 0.0])), [(3,)])],
    "solve": [(definite("solve"), [(2, 2), (2,)]), (definite("solve"), [(2, 2), (2, 2, 1)])],
    **{x: [(definite(x), [(2, 2)])] for x in ("inv", "det", "slogdet", "det_sign", "cholesky")},
    "cofactors": [(op("cofactors"), [(3, 3)]), (lambda u: OPS["cofactors"](u * u.T), [(2, 1)])],
    "sylvester": [(definite("sylvester"), [(2, 2), (2, 2)])],
    "lower_half": [(op("lower_half"), [(2, 2)])],
    **{x: [(squared_factor(x), [shape]) for shape in [(2, 3), (3, 2)]] for x in SVD},
    "broadcast": [(lambda x: op("broadcast")(x, np.ones((2, 3))), [(3,)])],
    "unbroadcast": [(lambda x: op("unbroadcast")(x, np.ones((2, 1))), [(2, 2, 2)])],
    "reshape": [(lambda x: ag.reshape(x, (3, -1)), [(2, 3)])],
    "reshape_like": [(lambda x: op("reshape_like")(x, np.ones((3, 2))), [(6,)])],
    "transpose": [(lambda x: ag.transpose(x, (1, 2, 0)), [(2, 1, 3)])],
    "stack": [(lambda a, b: ag.stack([a, b, a], axis=-1), [(2,), (2,)])],
    "concatenate": [(lambda a, b: ag.concatenate([a, b], axis=1), [(2, 1), (2, 2)])],
    "index": [(lambda x: x[PICKS], [(3,)]), (lambda x: x[::-1, None, 1], [(2, 2)])],
    "scatter": [(lambda x: OPS["scatter"](x, np.ones(4), PICKS, key=(ARRAY,)), [(3,)])],
    "sum": over_axes(ag.sum),
    "max": over_axes(ag.max),
    "min": over_axes(ag.min),
    "count": [(op("count", axis=(0,)), [(2,)])],
    "matmul": [(op("matmul"), shapes) for shapes in MATMULS],
    "chain_matmul": [(op("chain_matmul"), shapes) for shapes in MATMULS],
    "lookup": [(lambda x: OPS["lookup"](x, PICKS), [(3, 2)])],
    "add_rows": [(lambda x: OPS["add_rows"](x, np.ones((4, 2)), PICKS), [(3, 2)])],
    "standardize": [(op("standardize", axis=(0, 2), epsilon=0.5), [(2, 1, 2)])],
    "deviation": [(op("deviation", axis=(1,), epsilon=0.5), [(2, 3)])],
    "softmax": over_axes(ag.softmax),
    "log_softmax": over_axes(ag.log_softmax),
    "logsumexp": over_axes(ag.logsumexp),
    "softmax_cross_entropy": [(op("softmax_cross_entropy"), [(2, 2), (2, 2)])],
}
NOT_IN_C = {
    "argsort", "argmax", "argmin", "permute",
    "solve", "inv", "det", "slogdet", "det_sign", "cholesky", "cofactors", "lower_half", *SVD,
    "sylvester",
}  # fmt: skip


def cases(name):
    """A structural op that is missing from the table above fails every test."""
    record = OPS[name]
    if not record.elementwise:
        return STRUCTURAL[name]
    count = len(record.rules)
    if name == "where":
        return [(lambda a, b: record(np.array([1.0, 0.0]), a, b), [(2, 1), (2,)])]
    return [(record, [()] * count), (record, [(2, 1), (2,)][:count])]
