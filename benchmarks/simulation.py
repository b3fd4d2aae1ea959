"""The gradient of a damped pendulum's last angle, through many steps of RK4, in float64."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import autograd_lite as ag
from benchmarks.race import Runner, race, seconds

STEPS, DT = 250, 0.02
START = np.array([1.0, 0.0, 0.1, 9.8])  # angle, speed, damping, g / length


def step(state: list[Any], damping: Any, gravity: Any, sin: Callable[[Any], Any]) -> list[Any]:
    def slope(along: Any, dt: float) -> list[Any]:
        angle, speed = [x + dt * k for x, k in zip(state, along)] if dt else state
        return [speed, -damping * speed - gravity * sin(angle)]

    k1 = slope(None, 0)
    k2 = slope(k1, DT / 2)
    k3 = slope(k2, DT / 2)
    k4 = slope(k3, DT)
    return [x + DT / 6 * (a + 2 * b + 2 * c + d) for x, a, b, c, d in zip(state, k1, k2, k3, k4)]


def last_angle(start: Any, sin: Callable[[Any], Any], steps: int = STEPS) -> Any:
    *state, damping, gravity = start
    for _ in range(steps):
        state = step(state, damping, gravity, sin)
    return state[0]


def compiled(backend: str, steps: int = STEPS) -> Runner:
    f = ag.jit(ag.grad(lambda start: last_angle(start, ag.sin, steps)), backend)
    return lambda: f(START)


def scan() -> Runner:
    import jax

    def rolled(start: Any) -> Any:
        def body(state: list[Any], _: None) -> Any:
            return step(state, start[2], start[3], jax.numpy.sin), None

        return jax.lax.scan(body, [start[0], start[1]], length=STEPS)[0][0]

    with jax.enable_x64():
        start = jax.device_put(START)
        f = jax.jit(jax.grad(rolled)).lower(start).compile()
    return lambda: np.asarray(f(start))


def casadi() -> Runner:
    import casadi

    start = casadi.SX.sym("start", len(START))
    angle = last_angle(casadi.vertsplit(start), casadi.sin)
    f = casadi.Function("f", [start], [casadi.gradient(angle, start)])
    return lambda: f(START).full().ravel()


def main() -> None:
    entrants = {
        "jit in C": lambda: compiled("c"),
        "lax.scan": scan,
        "CasADi": casadi,
        "jit": lambda: compiled("numpy"),
    }
    race(f"The gradient of {STEPS} steps of RK4.", entrants, tolerance=1e-9)
    print("\n| Steps of RK4 | Time to trace and build in C |\n|--:|--:|")
    for steps in 251, 500, 1000, 2000:  # 250 is built already
        start = time.perf_counter()
        compiled("c", steps)()
        print(f"| {steps:,} | {seconds(time.perf_counter() - start)} |", flush=True)
