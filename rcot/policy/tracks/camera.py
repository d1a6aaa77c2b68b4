"""How the background moves from one frame to another. Optical flow would lose a fast pan."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

from rcot.policy.tracks.scene import Array
from rcot.video import Frame

SIDE = 320  # the longer side of the frame, in pixels, at which features are found
CUT = 0.4  # a Bhattacharyya distance between colours that neighbouring looks seldom reach
NEAREST = 9  # how many features say how the ground moves at one place


class Background(NamedTuple):
    """The SIFT features of a frame that lie outside every object's box."""

    points: Array
    descriptors: MatLike
    colours: MatLike  # a histogram of the whole frame

    @staticmethod
    def of(frame: Frame, boxes: Array) -> "Background":
        scale = min(SIDE / max(frame.shape), 1)
        height, width = frame.shape[:2]
        size = [max(round(side * scale), 1) for side in (width, height)]
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        small = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)

        outside_boxes = np.ones_like(small)
        for x0, y0, x1, y1 in (boxes * scale).astype(int):
            outside_boxes[y0 : y1 + 1, x0 : x1 + 1] = 0
        # If the boxes cover nearly everything, the whole frame is searched.
        searched = outside_boxes if outside_boxes.mean() > 0.2 else None

        sift = cv2.SIFT.create(600, contrastThreshold=0.01)
        keypoints, descriptors = sift.detectAndCompute(small, searched)
        points = np.array([keypoint.pt for keypoint in keypoints]) / scale
        thumbnail = cv2.resize(frame, (96, 64), interpolation=cv2.INTER_AREA)
        colours = cv2.calcHist([thumbnail], [0, 1, 2], None, [16] * 3, [0, 256] * 3)
        return Background(points, descriptors, colours)


@dataclass(frozen=True)
class Motion:
    """How the background moves between two frames.

    Most of it follows the 3 x 3 `matrix`. Parts that are nearer or farther than the rest do not,
    so `strays` says how far each of the `points` departs from the matrix.
    """

    matrix: Array
    points: Array
    strays: Array

    @staticmethod
    def none() -> "Motion":
        """What a blank frame or a scene cut shows."""
        return Motion(np.eye(3), np.zeros((0, 2)), np.zeros((0, 2)))

    @staticmethod
    def between(before: Background, after: Background) -> "Motion":
        matches = _matches(before, after)
        if len(matches) < NEAREST:
            return Motion.none()
        points = before.points[[match.queryIdx for match in matches]]
        moved = after.points[[match.trainIdx for match in matches]]

        tolerance = float(np.ptp(points)) / 100
        fitted, inliers = cv2.estimateAffinePartial2D(
            points, moved, ransacReprojThreshold=tolerance
        )
        if fitted is None:
            return Motion.none()
        change_of_area = np.linalg.det(fitted[:, :2])
        # A chance fit has few inliers, and tends to shrink the frame to a point.
        most = 9 if inliers.sum() > 2 * NEAREST else 2
        if not 1 / most < change_of_area < most:
            return Motion.none()

        matrix = np.vstack([fitted, [0, 0, 1]])
        strays = moved - carried(points, matrix)
        plausible = np.linalg.norm(strays, axis=1) <= 8 * tolerance
        return Motion(matrix, points[plausible], strays[plausible])

    def stray(self, box: Array) -> Array:
        """How far the ground on which the box stands departs from the matrix."""
        if len(self.points) == 0:
            return np.zeros(2)
        feet = np.array([(box[0] + box[2]) / 2, box[3]])
        distances = np.abs(self.points - feet) @ [1, 2]  # a vertical gap counts double
        nearest = np.argsort(distances)[:NEAREST]
        return np.median(self.strays[nearest], axis=0)


def is_cut(before: Background, after: Background, motion: Motion, previous: Motion) -> bool:
    """Whether a new shot begins. `motion` is between the two, and `previous` is the one before it.

    A flash changes the colours but keeps the features. A cut within one setting changes the colours
    only a little, but the features that matched until then no longer do.
    """
    change = cv2.compareHist(before.colours, after.colours, cv2.HISTCMP_BHATTACHARYYA)
    if len(motion.points) < NEAREST and change > CUT:
        return True
    return len(motion.points) < len(previous.points) / 8 and change > CUT / 2


def _matches(before: Background, after: Background) -> list[cv2.DMatch]:
    """The matches that pass Lowe's ratio test: each is clearly better than the second best."""
    if min(len(before.points), len(after.points)) < NEAREST:
        return []
    two_best = cv2.BFMatcher().knnMatch(before.descriptors, after.descriptors, k=2)
    return [best for best, second in two_best if best.distance < 0.75 * second.distance]


def carried(points: Array, matrix: Array) -> Array:
    """Where a camera's 3 x 3 matrix takes the points."""
    return points @ matrix[:2, :2].T + matrix[:2, 2]
