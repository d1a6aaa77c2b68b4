"""A mask stays on its target when a look-alike passes by."""

import subprocess
import sys

import numpy as np
import pytest

import rcot
from rcot.data.demo import draw_cups, write_cups_clip
from rcot.policy.tracks.encounters import find_encounters
from rcot.policy.tracks.scene import Scene, Track
from rcot.runtime import int8
from rcot.trace import Box, Encounter
from rcot.tracking import load_tracker
from rcot.tracking.rivals import spread

TARGET, RIVAL = Box(10, 10, 40, 40), Box(35, 10, 70, 40)


def filled(*boxes):
    mask = np.zeros((50, 80), bool)
    for x0, y0, x1, y1 in boxes:
        mask[int(y0) : int(y1), int(x0) : int(x1)] = True
    return mask


def segment(targets):
    """The target is in front of its rival."""
    return np.where(filled(TARGET), 1, 2 * filled(RIVAL)).astype(np.uint8)


def test_a_mask_of_both_loses_the_rival_and_keeps_the_overlap():
    both = filled(TARGET, RIVAL)
    wrong = spread(both, 900, Encounter(0, 1, TARGET, (RIVAL,)), segment)
    assert np.array_equal(both & ~wrong, filled(TARGET))


def test_a_mask_of_the_target_alone_costs_no_further_look():
    assert not spread(filled(TARGET), 800, Encounter(0, 1, TARGET, (RIVAL,)), segment=None).any()


def test_a_target_that_the_detector_split_in_two_stays_whole():
    whole = filled(TARGET, RIVAL)
    assert not spread(whole, whole.sum() - 50, Encounter(0, 1, TARGET, (RIVAL,)), segment).any()


def test_boxes_that_changed_places_do_not_erase_a_mask():
    assert not spread(filled(RIVAL), 900, Encounter(0, 1, TARGET, (RIVAL,)), segment).any()


@pytest.mark.parametrize("quality", ["draft", "exact"])
def test_a_mended_mask_guides_the_next_frame_and_is_no_keyframe(video, tiny_sam2, quality):
    tracker = load_tracker(tiny_sam2, quality)
    following = []
    for mends in (False, True):
        memory = tracker.start(video)
        memory.prompt(0, {1: rcot.Target(TARGET)})
        for frame, mask in memory.sweep(0, range(3)):
            if mends and frame == 1:
                memory.mend(frame, np.zeros_like(mask))
        following.append(mask)
        if quality == "exact":
            assert list(memory.session.output_dict_per_obj[0]["cond_frame_outputs"]) == [0]
        else:
            assert list(memory.group.followers[1].bank.keyframes) == [0]
    assert not np.array_equal(*following)


def track(label, lefts, confidence=1.0):
    boxes = np.array([[left, 0, left + 20, 20] for left in lefts], float)
    ones = np.ones(len(lefts))
    classes = {label: 1}, {"person" if label == "person" else "animal": 1}
    return Track(0, boxes, ones * confidence, ones, np.zeros((3, 2)), *classes, (200, 50), 3)


def test_rivals_are_near_alike_seen_and_not_targets():
    dog, other_target = track("dog", [50, 50, 50]), track("dog", [160, 160, 150])
    passing = track("cat", [-60, -20, 40])
    hidden = track("dog", [60, 60, 60], confidence=0)
    scene = Scene((dog, other_target, passing, hidden, track("person", [55] * 3)), (0, 2, 4))
    encounters = find_encounters(scene, [dog, other_target])
    assert encounters == (
        Encounter(3, 1, Box(50, 0, 70, 20), (Box(10, 0, 30, 20),)),
        Encounter(4, 1, Box(50, 0, 70, 20), (Box(40, 0, 60, 20),)),
    )


@pytest.fixture(scope="module")
def cups(tmp_path_factory):
    return rcot.Video(write_cups_clip(tmp_path_factory.mktemp("demo") / "cups.mp4"))


@pytest.fixture(params=sorted({int8.pick_runtime(), int8.TORCH}))
def runtime(request, monkeypatch):
    monkeypatch.setenv("RCOT_RUNTIME", int8.TORCH if request.param == int8.TORCH else "")
    with rcot.Session():  # which loads the models for this runtime
        yield request.param


@pytest.mark.weights
def test_the_demo_masks_the_right_cup_and_only_that_on_every_frame(cups, runtime):
    queries = ["the cup that jumps first", "the cup that slides to the left"]
    options = {"max_rounds": 1} if runtime == "torch" else {}  # a further look is slow in fp32
    results = rcot.segment(cups, queries, **options)
    _, truth = draw_cups()  # of each cup with its saucer, which the masks leave out
    for number, result in enumerate(results, 1):
        assert result.trace.settings["runtime"] == runtime
        for frame, (mask, true) in enumerate(zip(result.masks, truth, strict=True)):
            under_mask = true[mask > 0]
            assert (under_mask == number).mean() > 0.97, frame
            assert (under_mask == number).sum() > 0.45 * (true == number).sum(), frame


@pytest.mark.weights
@pytest.mark.slow
@pytest.mark.skipif(int8.pick_runtime() == int8.TORCH, reason="no OpenVINO")
def test_once_converted_the_command_needs_no_torch_even_to_look_again(cups, tmp_path):
    script = "import sys, rcot.cli; rcot.cli.main(sys.argv[1:]); print(*sys.modules)"
    arguments = ["segment", cups.path, "the cup that jumps first", "--out", tmp_path, "--overwrite"]
    for _ in range(2):  # the first run may convert a model
        printed = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
        if "torch" not in printed.split():
            break
    assert not {"torch", "transformers"} & set(printed.split())
    trace = rcot.Trace.load(tmp_path)
    assert trace.has_targets and len(trace.rounds) > 1
