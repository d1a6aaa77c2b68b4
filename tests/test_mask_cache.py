import itertools
import shutil
from dataclasses import replace

import numpy as np
import pytest

import rcot
from rcot.runtime.options import QUALITIES
from rcot.trace import Box, Encounter, Target
from rcot.tracking import load_tracker
from rcot.tracking.quick import QuickTracker, _Memory
from rcot.video import Excerpt, Played

BAR = Target(Box(8, 6, 60, 50))
OTHER = Target(Box(70, 20, 110, 60))


@pytest.fixture
def prompted(tmp_path, monkeypatch):
    """Turns the cache on. The list gains a frame whenever SAM2 is really prompted."""
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda name: str(tmp_path / "cache"))
    monkeypatch.setenv("RCOT_CACHE_MB", "5")
    frames = []
    prompt = _Memory.prompt

    def counted(memory, frame, cues):
        frames.append(frame)
        return prompt(memory, frame, cues)

    monkeypatch.setattr(_Memory, "prompt", counted)
    return frames


def test_a_copy_of_a_video_gets_its_masks_without_the_model(prompted, video, tiny_sam2, tmp_path):
    first = QuickTracker(tiny_sam2, "draft")
    masks = first.track(video[:3], {1: {1: BAR}})
    still = first.segment_frame(video, 2, [BAR])

    copy = rcot.Video(shutil.copy(video.path, tmp_path / "copy.mp4"))
    second = QuickTracker(tiny_sam2, "draft")
    again = second.track(copy[:3], {1: {1: replace(BAR, label="the bar")}})
    assert masks.visible() and np.array_equal(list(again), list(masks))
    assert masks.confidence[1] and again.confidence == masks.confidence
    assert still.any() and np.array_equal(second.segment_frame(copy[1:], 1, [BAR]), still)
    assert prompted == [1, 2] and "model" not in vars(second.network)


def test_an_object_is_reused_under_another_number(prompted, video, tiny_sam2):
    tracker = QuickTracker(tiny_sam2, "draft")
    alone = tracker.track(video[:3], {1: {1: BAR}})
    others_encounter = Encounter(2, 1, OTHER.box, (BAR.box,))
    both = tracker.track(video[:3], {0: {1: OTHER}, 1: {2: BAR}}, [others_encounter])
    assert prompted.count(1) == 1
    assert np.array_equal(np.equal(list(both), 2), np.equal(list(alone), 1))
    assert both.confidence[1][2] == alone.confidence[1][1]


def test_whatever_could_change_the_masks_tracks_again(prompted, video, tiny_sam2, monkeypatch):
    tracker = QuickTracker(tiny_sam2, "draft")
    guarded = QuickTracker(tiny_sam2, "draft", replace(QUALITIES["draft"], guard=True))
    clip = video[:2]
    square = np.zeros((video.height, video.width), bool)
    square[10:40, 10:40] = True
    ring = square.copy()
    ring[20:30, 20:30] = False
    runs = [
        (tracker, clip, {0: {1: BAR}}),
        (guarded, clip, {0: {1: BAR}}),
        (tracker, video[1:3], {0: {1: BAR}}),
        (tracker, Excerpt(video, range(2), {1: video[9]}), {0: {1: BAR}}),
        (tracker, Played(np.stack([video[3], video[4]])), {0: {1: BAR}}),
        (tracker, Played(np.stack([video[3], video[5]])), {0: {1: BAR}}),
        (tracker, clip, {1: {1: BAR}}),
        (tracker, clip, {0: {1: replace(BAR, point=(20, 20))}}),
        (tracker, clip, {0: {1: square}}),
        (tracker, clip, {0: {1: ring}}),
    ]
    for count, (each, *arguments) in enumerate(runs, 1):
        each.track(*arguments)
        assert len(prompted) == count

    monkeypatch.setattr("rcot.runtime.areas.TRACKING", -1)
    tracker.track(clip, {0: {1: BAR}})
    assert len(prompted) == len(runs) + 1


@pytest.mark.parametrize("order", list(itertools.permutations(["none", "harmless", "mending"])))
def test_rivals_have_an_object_tracked_again_only_if_they_mend_its_mask(
    prompted, video, tiny_sam2, monkeypatch, order
):
    encounters = {
        "none": [],
        "harmless": [Encounter(2, 1, BAR.box, (OTHER.box,))],
        "mending": [Encounter(0, 1, BAR.box, (OTHER.box,))],
    }
    monkeypatch.setattr(
        "rcot.tracking.rivals.spread", lambda mask, _, encounter, __: mask & (encounter.frame == 0)
    )
    tracker = QuickTracker(tiny_sam2, "draft")
    for name in order * 2:
        masks = tracker.track(video[:3], {1: {1: BAR}}, encounters[name])
        assert masks.visible() == (((1, 2),) if name == "mending" else ((0, 2),))
    assert len(prompted) == (3 if order[0] == "mending" else 2)


def test_a_tracker_without_weights_is_refused_before_its_first_use(tiny_sam2, tmp_path):
    shutil.copy(f"{tiny_sam2}/config.json", tmp_path)
    with pytest.raises(rcot.InputError, match="cannot load the model"):
        load_tracker(str(tmp_path), "draft")


def test_the_usual_quality_and_one_other_stay_loaded(tiny_sam2):
    with rcot.Session():
        usual = load_tracker(tiny_sam2, None)
        draft = load_tracker(tiny_sam2, "draft")
        assert load_tracker(tiny_sam2, "balanced") is usual
        assert load_tracker(tiny_sam2, "draft") is draft
