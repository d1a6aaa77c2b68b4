"""Whether time is linear and memory level, on a video ten times as long."""

from bench.clips import USUAL, Clip, Work
from bench.timing import Row, alone, timed
from rcot.trace import Target
from rcot.tracking import load_tracker
from rcot.video import Played


def measure(work: Work) -> list[Row]:
    clip = work.clips[0]
    usual = USUAL * len(clip.frames)
    (short, low), (long, high) = (alone(_track, work.tracker, clip, n) for n in (usual, 10 * usual))
    said, peaks = f"peak memory {high:.0f} MB against {low:.0f}", {"MB": high, "peer_MB": low}
    names = f"A frame of {10 * usual}", f"a frame of {usual}"
    return [Row(*names, said, long, short, aim=1, agrees=high < 1.1 * low, details=peaks)]


def _track(name: str, clip: Clip, length: int) -> float:
    prompts = {0: {1: Target(clip.box)}}
    tracker = load_tracker(name, None)
    tracker.track(Played(clip.frames, 2), prompts)  # to load the model
    return timed(tracker.track, Played(clip.frames, length), prompts)[1] / length
