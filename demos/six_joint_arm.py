"""Inverse kinematics of a six-joint arm, whose Denavit-Hartenberg matrices are plain NumPy."""

import numpy as np

import autograd_lite as ag

# For each joint: the offset d along its axis, the length a of its link, and the twist α in degrees.
LINKS = [(0.15, 0, 90), (0, 0.45, 0), (0, 0.4, 0), (0.12, 0, 90), (0.1, 0, -90), (0.08, 0, 0)]


def link(angle, d, a, twist):
    c, s = np.cos(angle), np.sin(angle)
    ct, st = np.cos(np.deg2rad(twist)), np.sin(np.deg2rad(twist))
    return np.array(
        [[c, -s * ct, s * st, a * c], [s, c * ct, -c * st, a * s], [0, st, ct, d], [0, 0, 0, 1]]
    )


def pose(angles):
    """The hand's three axes and its position, as twelve numbers."""
    frame = np.eye(4)
    for angle, sizes in zip(angles, LINKS):
        frame = frame @ link(angle, *sizes)
    return frame[:3].ravel()


target = pose(np.deg2rad([40, 55, -70, 30, 60, -20]))
angles, slopes = np.array([0.0, 0.5, -0.5, 0.0, 0.5, 0.0]), ag.jacobian(pose)
for _ in range(steps := 15):
    jacobian, miss = slopes(angles), target - pose(angles)
    damping = 0.1 * (miss @ miss) * np.eye(6)  # short steps while the target is far
    angles = angles + np.linalg.solve(jacobian.T @ jacobian + damping, jacobian.T @ miss)
distance = np.linalg.norm(target - pose(angles))
print(f"After {steps} steps the hand is within {distance:.1e} of the target pose.")
print("Joint angles in degrees:", np.rad2deg(angles).round(3))
