"""How the background moves from one frame to another. Optical flow would lose a fast pan."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

from rcot.policy.tracks.scene import Array
from rcot.video import Frame

SIDE = 560  # the longer side at which features are found
NEAREST = 9  # features that say how the ground moves at one place


class Background(NamedTuple):
    """SIFT's features outside every box."""

    points: Array
    descriptors: MatLike

    @staticmethod
    def of(frame: Frame, boxes: Array) -> "Background":
        scale = min(SIDE / max(frame.shape), 1)
        size = [max(round(side * scale), 1) for side in frame.shape[1::-1]]
        grey = cv2.resize(
            cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA
        )
        free = np.ones_like(grey)
        for x0, y0, x1, y1 in (boxes * scale).astype(int):
            free[y0 : y1 + 1, x0 : x1 + 1] = 0
        sift = cv2.SIFT.create(1200, contrastThreshold=0.01)
        points, descriptors = sift.detectAndCompute(grey, free if free.mean() > 0.2 else None)
        return Background(np.array([point.pt for point in points]) / scale, descriptors)


@dataclass(frozen=True)
class Motion:
    """A 3 x 3 `matrix` that most of the background follows, and how far its `points` stray from
    that, as those do that are nearer or farther than the rest."""

    matrix: Array
    points: Array
    strays: Array

    @staticmethod
    def between(before: Background, after: Background) -> "Motion":
        pairs = []
        if min(len(before.points), len(after.points)) >= NEAREST:
            matches = cv2.BFMatcher().knnMatch(before.descriptors, after.descriptors, k=2)
            pairs = [(a.queryIdx, a.trainIdx) for a, b in matches if a.distance < 0.75 * b.distance]
        if len(pairs) >= NEAREST:
            points, moved = (own.points[[*at]] for own, at in zip((before, after), zip(*pairs)))  # noqa: B905
            reach = float(np.ptp(points)) / 100
            fitted, _ = cv2.estimateAffinePartial2D(points, moved, ransacReprojThreshold=reach)
            if fitted is not None and 0.5 < np.linalg.det(fitted[:, :2]) < 2:
                matrix = np.vstack([fitted, [0, 0, 1]])
                strays = moved - carried(points, matrix)
                sound = np.linalg.norm(strays, axis=1) <= 8 * reach
                return Motion(matrix, points[sound], strays[sound])
        return Motion(np.eye(3), np.zeros((1, 2)), np.zeros((1, 2)))  # a blank or a cut shows none

    def stray(self, box: Array) -> Array:
        """That of the ground on which the box stands."""
        feet = np.array([(box[0] + box[2]) / 2, box[3]])
        nearest = np.argsort(np.abs(self.points - feet) @ [1, 2])[:NEAREST]
        return np.median(self.strays[nearest], axis=0)


def carried(points: Array, matrix: Array) -> Array:
    return points @ matrix[:2, :2].T + matrix[:2, 2]
