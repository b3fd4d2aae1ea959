"""Fit a Gaussian process's hyperparameters: the likelihood is plain NumPy, and SciPy minimises."""

import numpy as np
import scipy.optimize

import autograd_lite as ag

random = np.random.default_rng(0)
x = random.uniform(-4, 4, 80)
y = np.sin(1.5 * x) + random.normal(scale=0.1, size=len(x))


def negative_log_likelihood(logarithms):
    length, signal, noise = np.exp(logarithms)
    gaps = np.subtract.outer(x, x) / length
    covariance = signal**2 * np.exp(-(gaps**2) / 2) + noise**2 * np.eye(len(x))
    fit, volume = y @ np.linalg.solve(covariance, y), np.linalg.slogdet(covariance).logabsdet
    return (fit + volume + len(x) * np.log(2 * np.pi)) / 2


both = ag.value_and_grad(negative_log_likelihood)
found = scipy.optimize.minimize(both, np.zeros(3), jac=True, method="L-BFGS-B")
length, signal, noise = np.exp(found.x)
print(f"After {found.nit} steps: length scale {length:.3f}, signal {signal:.3f}, noise {noise:.3f}")
print("The data were made with noise 0.1.")
