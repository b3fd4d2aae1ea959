"""A net learns u′ = −u, u(0) = 1 from the equation alone: its loss holds its own derivative."""

import numpy as np

import autograd_lite as ag
import nn

TIMES = np.linspace(0, 2, 32)[:, None]  # where the equation is to hold


def solve(backend):
    nn.utils.set_random_seed(0)
    u = nn.Sequential([nn.Dense(8, "tanh", dtype="float64"), nn.Dense(1, dtype="float64")])

    def loss(target, prediction):
        # Each row of u depends on its own time alone, so the sum's gradient is u′ at every time.
        slope = ag.grad(lambda t: u(t).sum())(TIMES)
        return ag.mean((slope + u(TIMES)) ** 2) + ag.mean((target - prediction) ** 2)

    u.compile(nn.optimizers.Adam(0.02), loss, backend=backend)
    u.fit([0.0], [1.0], epochs=1000, verbose=0)  # the only example is u(0) = 1
    return u


reference, t = solve("numpy"), np.linspace(0, 2, 201)
error = np.abs(reference.predict(t).ravel() - np.exp(-t)).max()
print(f"From t = 0 to 2, the net is within {error:.1e} of exp(-t).")

for backend in "eager", "c":
    try:
        pairs = zip(solve(backend).get_weights(), reference.get_weights())
    except RuntimeError as problem:  # there is no C compiler
        print(problem)
    else:
        gap = max(np.abs(a - b).max() for a, b in pairs)
        print(f"The {backend} back end's weights are within {gap:.1e} of NumPy's.")
