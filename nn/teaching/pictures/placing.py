"""Where to write a number on each of some lines that cross."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from autograd_lite.core.floats import Array
from autograd_lite.viz.figure import Point

_MARGIN = 26  # A unit may cover this many points at each end of a line.


def clear_spots(segments: Sequence[Sequence[Point]], size: Point) -> list[Point] | None:
    """A centre on each line for a label of this `size`, or None if some label has no room.

    No label covers another, or a crossing, and each keeps as far from other lines as it can.
    """
    starts, ends = np.moveaxis(np.array(segments, float), 1, 0)
    along = np.linspace(0, 1, 90)[:, None]
    points = starts[:, None] + along * (ends - starts)[:, None]

    def distances(spots: Array, others: Array) -> Array:
        """How far each spot is from the nearest of the others, in label sizes."""
        offsets = np.abs(spots[:, None] - others) / size
        return np.asarray(offsets.max(2).min(1, initial=9))

    others = [np.delete(points, at, 0).reshape(-1, 2) for at in range(len(points))]
    crossings = np.vstack([x[distances(x, rest) < 0.12] for x, rest in zip(points, others)])
    scores = []
    for own, rest in zip(points, others):
        is_inside = (
            np.minimum(own[:, 0] - own[0, 0], own[-1, 0] - own[:, 0]) > _MARGIN + size[0] / 4
        )
        clearance = distances(own, rest).clip(0, 1) - np.abs(along[:, 0] - 0.5) / 20
        scores.append(np.where(is_inside & (distances(own, crossings) > 0.55), clearance, -np.inf))

    spots = np.full((len(points), 2), np.inf)
    for at in np.argsort([np.sum(x > 0.3) for x in scores]):  # The most crowded goes first.
        score = np.where(distances(points[at], spots) > 1.05, scores[at], -np.inf)
        if score.max() < 0.3:
            return None
        spots[at] = points[at, score.argmax()]
    return [(x, y) for x, y in spots]
