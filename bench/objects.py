"""Tracking five objects against one, on a mosaic of the clips."""

import itertools

import cv2
import numpy as np

from bench.clips import SIZE, Work
from bench.timing import Row, timed
from rcot.trace import Box, Target
from rcot.tracking import load_tracker
from rcot.video import Played

COUNT, COLUMNS = 5, 3


def measure(work: Work) -> list[Row]:
    width, height = SIZE
    frames = np.zeros((len(work.clips[0].frames), 2 * height, COLUMNS * width, 3), np.uint8)
    targets = {}
    for number, clip in zip(range(COUNT), itertools.cycle(work.clips)):
        top, left = np.multiply(divmod(number, COLUMNS), (height, width))
        frames[:, top : top + height, left : left + width] = [
            cv2.resize(f, SIZE) for f in clip.frames
        ]
        scale = np.divide(SIZE, clip.frames.shape[2:0:-1])
        corners = (np.reshape([*clip.box], (2, 2)) * scale + (left, top)) / COLUMNS
        targets[number + 1] = Target(Box(*corners.ravel().tolist()))
    small = [
        cv2.resize(f, (width, 2 * height // COLUMNS), None, 0, 0, cv2.INTER_AREA) for f in frames
    ]
    video, tracker = Played(np.stack(small).astype(np.uint8)), load_tracker(work.tracker, None)
    tracker.track(video[:2], {0: targets})  # to warm up
    together = timed(tracker.track, video, {0: targets})[1]
    alone = np.mean([timed(tracker.track, video, {0: {1: t}})[1] for t in targets.values()])
    said = f"{together / alone:.1f} times the time"
    return [Row("Five objects", "one of them", said, together, float(alone), 1 / 2.5)]
