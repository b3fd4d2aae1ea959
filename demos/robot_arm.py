"""Inverse kinematics of a three-link arm by its Jacobian, which is then exported as C."""

from pathlib import Path

import numpy as np
from matplotlib import pyplot as plt

import autograd_lite as ag

LENGTHS, TARGET = np.array([1.0, 0.8, 0.5]), np.array([0.4, 1.6])


def links(angles):
    headings = np.tri(3) @ angles  # each joint turns all the links after it
    return ag.stack([LENGTHS * ag.cos(headings), LENGTHS * ag.sin(headings)])


def hand(angles):
    return ag.sum(links(angles), axis=1)


figure, ax = plt.subplots(layout="constrained")
angles, steps = np.array([0.1, 0.2, 0.2]), 10
for step in range(steps + 1):
    joints = np.cumsum(np.column_stack([[0, 0], links(angles)]), axis=1)
    ax.plot(*joints, "o-", color="#0072b2", alpha=1 if step == steps else 0.25)
    if step < steps:  # damped least squares, which stays calm where the arm is straight
        slopes, miss = ag.jacobian(hand)(angles), TARGET - hand(angles)
        angles = angles + slopes.T @ np.linalg.solve(slopes @ slopes.T + 0.3 * np.eye(2), miss)
print(
    f"After {steps} steps the hand is {np.linalg.norm(TARGET - hand(angles)):.1e} from the target."
)

Path("figures").mkdir(exist_ok=True)
ax.plot(*TARGET, "*", color="#d55e00", markersize=16, label="target")
ax.set_aspect("equal")
ax.legend()
figure.savefig("figures/robot_arm.png")
Path("figures/arm_jacobian.c").write_text(ag.to_c(ag.jacobian(hand), angles, name="arm_jacobian"))
print("Wrote figures/robot_arm.png and figures/arm_jacobian.c")
