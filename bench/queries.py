"""Four queries on one video at `exact`, with and without `encode_once`."""

import numpy as np

from bench.clips import Work
from bench.timing import Row, timed
from rcot.trace import Box, Target
from rcot.tracking.reuse import encode_once
from rcot.tracking.sam2 import Sam2Tracker
from rcot.video import Played
from rcot.video.masks import Masks

FRAMES = 6  # at most: this is eight runs of the slowest tracker


def measure(work: Work) -> list[Row]:
    tracker, clip, encoded = Sam2Tracker(work.tracker), work.clips[0], list[int]()
    tracker.model.vision_encoder.register_forward_hook(lambda *_: encoded.append(1))
    video = Played(clip.frames[:FRAMES])
    width, height = video.width / 3, video.height
    boxes = [clip.box, *(Box(n * width, height / 4, (n + 1) * width, height) for n in range(3))]

    def four() -> list[Masks]:
        prompts = ({n % len(video): {1: Target(box)}} for n, box in enumerate(boxes))
        return [tracker.track(video, own) for own in prompts]

    apart, slow = timed(four)
    before = len(encoded)
    with encode_once(video):
        together, quick = timed(four)
    count = len(encoded) - before
    differ = sum(int(np.not_equal([*a], [*b]).sum()) for a, b in zip(apart, together, strict=True))
    said = f"{count} encodings of {len(video)} frames, against {before}; {differ} pixels differ"
    agrees = count == len(video) and not differ
    return [Row("Four queries at exact", "four runs", said, quick, slow, agrees=agrees)]
