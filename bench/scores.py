"""J and F at 480p on one core, against the DAVIS team's code and vos-benchmark."""

import importlib.util
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from bench.clips import Binaries, Work
from bench.timing import Row, timed
from rcot.metrics import j_and_f

REPEATS = 5
WORK = "J and F of a frame"


def measure(work: Work) -> list[Row]:
    """Each frame's prediction is the truth of the frame before it."""
    clips = [clip for clip in work.clips if clip.truth.shape[1] == 480] or work.clips
    pairs = [(clip.truth[1:], clip.truth[:-1]) for clip in clips]

    def race(peer: Callable[[Binaries, Binaries], Any]) -> tuple[float, float, float]:
        """In turn on each clip, so that a machine whose speed wanders slows both alike."""
        seconds, error = np.zeros(2), 0.0
        for pair in pairs:
            runs = [[timed(score, *pair) for score in (j_and_f, peer)] for _ in range(REPEATS)]
            seconds += np.median([[taken for _, taken in run] for run in runs], axis=0)
            (ours, _), (theirs, _) = runs[0]
            error = max(error, float(np.abs(np.subtract(ours, theirs)).max()))
        quick, slow = (seconds / sum(len(truth) for truth, _ in pairs)).tolist()
        return quick, slow, error

    threads, rows = cv2.getNumThreads(), []
    cv2.setNumThreads(1)
    try:
        for name, (module, peer) in PEERS.items():
            if not importlib.util.find_spec(module):
                rows.append(Row(WORK, name, f"not run: there is no {module} module"))
                continue
            quick, slow, error = race(peer)
            said = f"values differ by at most {error:.0e}"
            rows.append(Row(WORK, name, said, quick, slow, 8, error < 1e-9))
    finally:
        cv2.setNumThreads(threads)
    return rows


def _davis(truth: Binaries, prediction: Binaries) -> Any:
    from davis2017.metrics import db_eval_boundary, db_eval_iou

    return db_eval_iou(truth, prediction), db_eval_boundary(truth, prediction)


def _vos_benchmark(truth: Binaries, prediction: Binaries) -> Any:
    from vos_benchmark.evaluator import Evaluator

    evaluator = Evaluator()
    for own, true in zip(prediction.view(np.uint8), truth.view(np.uint8), strict=True):
        evaluator.feed_frame(own, true)
    return evaluator.object_iou[1], evaluator.boundary_f[1]


PEERS = {
    "the DAVIS code": ("davis2017", _davis),
    "vos-benchmark": ("vos_benchmark", _vos_benchmark),
}
