"""J and F at 480p on one core, against the DAVIS team's code and vos-benchmark."""

import importlib.util
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from rcot.bench.clips import Binaries, Work
from rcot.bench.timing import Row, timed
from rcot.metrics import j_and_f

REPEATS = 3


def measure(work: Work) -> list[Row]:
    """Each frame's prediction is the truth of the frame before it."""
    clips = [clip for clip in work.clips if clip.truth.shape[1] == 480] or work.clips
    pairs = [(clip.truth[1:], clip.truth[:-1]) for clip in clips]

    def run(score: Callable[[Binaries, Binaries], Any]) -> tuple[Any, float]:
        runs = [timed(lambda: np.hstack([score(*pair) for pair in pairs])) for _ in range(REPEATS)]
        return runs[0][0], min(seconds for _, seconds in runs) / runs[0][0].shape[1]

    threads, rows = cv2.getNumThreads(), []
    cv2.setNumThreads(1)
    try:
        ours, quick = run(j_and_f)
        for name, (module, peer) in PEERS.items():
            if not importlib.util.find_spec(module):
                rows.append(
                    Row("J and F of a frame", name, f"not run: there is no {module} module")
                )
                continue
            theirs, slow = run(peer)
            error = float(np.abs(ours - theirs).max())
            said = f"values differ by at most {error:.0e}"
            rows.append(Row("J and F of a frame", name, said, quick, slow, 8, error < 1e-9))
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
