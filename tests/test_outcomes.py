"""Confidence, doubts, the runner-up and a plan of one's own: in Python, commands and exports."""

import json
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from beliefs import LEFT, PLAN, RIGHT, TIE, Believer, use_box_tracker
from results import clip, left_of
from scripted import scripted

import rcot
from rcot.cli import main
from rcot.result import look_alikes
from rcot.trace import Box, Trail


@pytest.fixture
def tracker(monkeypatch):
    return use_box_tracker(monkeypatch)


@pytest.fixture
def cups(tmp_path, tracker):
    return clip(tmp_path / "cups")


@pytest.fixture
def segment(cups):
    return lambda query, **options: rcot.segment(cups, query, policy=Believer(), **options)


@pytest.fixture
def command(cups, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(*words, out="out", policy="beliefs:Believer"):
        return main(["segment", str(cups.path), *words, f"--out={out}", "--policy", policy])

    return command


@pytest.mark.parametrize(
    ("query", "outcome", "confidence", "doubts"),
    [
        ("the left cup", "found", 0.55, ()),
        ("the cup", "unsure", 0.55, (TIE,)),
        ("a giraffe", "absent", 0.6, ()),
    ],
)
def test_an_outcome_is_saved_with_its_masks(segment, tmp_path, query, outcome, confidence, doubts):
    made = segment(query)
    made.save(tmp_path / "out")
    result = rcot.Result.load(tmp_path / "out")
    assert (result.trace.outcome, result.confidence, result.doubts) == (outcome, confidence, doubts)
    assert result.trace.belief == made.trace.belief
    assert result.masks[0].any() == (outcome != "absent")


def test_the_summary(segment):
    assert segment("the cup").summary() == (
        f"unsure: 1 target on keyframe 2, visible in 3 of 3 frames; confidence 0.55. {TIE} "
        "To take the runner-up (track 2, cup, probability 0.35): result.with_runner_up()"
    )


@pytest.mark.parametrize(("query", "is_offered"), [("the left cup", False), ("a giraffe", True)])
def test_a_runner_up_without_a_chance_is_offered_only_in_doubt(segment, query, is_offered):
    trace = segment(query).trace
    belief = replace(trace.belief, runner_up=replace(trace.runner_up, probability=0.004))
    trace = replace(trace, grounding=replace(trace.grounding, belief=belief))
    assert ("To take" in trace.summary_offering("do this")) == is_offered


@pytest.mark.parametrize("query", ["the cup", "a giraffe"])
def test_the_runner_up_takes_the_targets_place_once(segment, query):
    taken = segment(query).with_runner_up()
    assert left_of(taken) == RIGHT.x0
    assert taken.summary() == "found: you took the runner-up, track 2, visible in 3 of 3 frames"
    assert (taken.confidence, taken.doubts) == (None, ())
    with pytest.raises(rcot.InputError, match="replaced already"):
        taken.with_runner_up()


def test_the_runner_up_replaces_a_target_that_is_hidden_on_its_frame(segment):
    result = segment("the cup")
    result.masks[1] = np.zeros_like(result.masks[1])
    taken = result.with_runner_up()
    assert not any(mask[:, : int(LEFT.x1)].any() for mask in taken.masks)


def test_doubts_last_until_every_target_is_corrected(segment):
    one = segment("the cup and the bowl").correct(0, box=tuple(LEFT))
    assert (one.trace.outcome, one.confidence, one.doubts) == ("unsure", None, (TIE,))
    both = one.correct(0, box=tuple(RIGHT), target=2)
    assert (both.trace.outcome, both.doubts) == ("found", ())


@pytest.mark.parametrize("out", ["it's $(here) `now`", "-x", "at 9\u202fAM\n"])
@pytest.mark.parametrize("queries", [["the cup"], ["the left cup", "the cup"]])
def test_the_printed_command_takes_the_runner_up(command, capsys, out, queries):
    assert command(*queries, out=out) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].endswith(f": {PLAN}")
    assert "unsure: " in lines[-1] and f"confidence 0.55. {TIE}" in lines[-1]
    printed = lines[-1].partition("0.35): ")[2]
    script = "rcot() { printf '%s\\0' \"$@\"; }; " + printed
    words = subprocess.check_output(["bash", "-c", script], encoding="utf-8").split("\0")[:-1]
    assert main(words) == 0
    assert "you took the runner-up" in capsys.readouterr().out.splitlines()[-1]
    loaded = rcot.Result.load(out)
    *others, taken = loaded if len(queries) > 1 else [loaded]
    assert left_of(taken) == RIGHT.x0 and all(left_of(each) == LEFT.x0 for each in others)


def test_the_command_must_be_told_which_query(command, capsys):
    assert command("the cup", "the cup and the bowl") == 0
    for more, cause in (([], "say which"), (["--query=0"], "no query 0"), (["--query=2"], "none")):
        assert main(["runner-up", "out", *more]) == 2
        assert cause in capsys.readouterr().err


def test_a_plan_reaches_the_policy_and_tells_two_runs_apart(command, capsys):
    own = ["the cup", "--plan", "plan: thing: cup ;falls"]
    assert command(*own) == 0 and command(*own) == 0
    assert capsys.readouterr().out.startswith("plan: thing: cup; falls\n")
    assert rcot.Trace.load("out").settings["plan"] == "thing: cup; falls"
    for other in ([], ["--plan", PLAN]):
        assert command("the cup", *other) == 2
        assert "made with another plan" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["it", "--plan", "thing: cup; wibbles"], "the plan cannot be read"),
        (["it", "--plan", " "], "the plan is empty"),
        (["it", "that", "--plan", PLAN], "a plan is for one query"),
        (["it", "--plan", PLAN], "the policy ./no-model has no plans"),
    ],
)
def test_a_bad_plan_is_refused_before_any_model_loads(command, capsys, words, cause):
    assert command(*words, policy="./no-model") == 2
    assert cause in capsys.readouterr().err


def test_a_loaded_policy_without_plans_is_named(cups):
    with pytest.raises(rcot.InputError, match="the policy scripted has no plans"):
        rcot.segment(cups, "it", policy=scripted(), plan=PLAN)


@pytest.mark.parametrize("form", ["coco", "youtube-vis"])
def test_an_export_says_how_sure_each_query_is(segment, tmp_path, form):
    queries = ["the cup that jumps", "a giraffe", "the cup and the bowl"]
    rcot.export([segment(query) for query in queries], tmp_path / "out.json", form)
    fields = json.loads((tmp_path / "out.json").read_text())
    claims = [(q["outcome"], q["confidence"], q["track_ids"]) for q in fields["queries"]]
    assert claims == [("unsure", 0.55, [1]), ("absent", 0.6, []), ("unsure", 0.5, [2, 3])]
    names = {each["id"]: each["name"] for each in fields["categories"]}
    tracks = {a["track_id"]: (names[a["category_id"]], a["score"]) for a in fields["annotations"]}
    assert tracks == {1: (queries[0], 0.5445), 2: ("cup", 0.495), 3: ("bowl", 0.495)}
    assert all(each["doubts"] == [TIE] for each in fields["annotations"])


def test_mot_has_the_confidence_too(segment, tmp_path):
    rcot.export(segment("the cup"), tmp_path / "out.txt", "mot")
    assert (tmp_path / "out.txt").read_text().startswith("1,1,11,21,30,30,0.5445,")


def test_a_trail_is_interpolated_but_not_across_an_absence():
    trail = Trail("cup", {0: LEFT, 2: RIGHT, 4: RIGHT, 6: RIGHT, 20: LEFT})
    assert trail.box_on(1) == Box(45, 20, 75, 50)
    assert trail.box_on(10) is None and trail.box_on(21) is None


LARGE = Box(60, 10, 120, 70)


def small_then_large(video):
    masks = rcot.Masks(video)
    for frame, box in enumerate((LARGE, RIGHT, RIGHT)):
        mask = np.zeros_like(masks[frame])
        mask[int(box.y0) : int(box.y1), int(box.x0) : int(box.x1)] = 1
        masks[frame] = mask
    return masks


@pytest.mark.parametrize(("large_frames", "areas"), [((0, 1, 2), [0, 900]), ((0,), [3600, 900])])
def test_a_corrected_mask_does_not_move_to_an_object_in_front(
    segment, tracker, large_frames, areas
):
    """A trail that is never in view with the target's own may be the target itself."""
    result = segment("a giraffe")
    trails = {
        1: Trail("dog", dict.fromkeys(large_frames, LARGE)),
        2: Trail("dog", dict.fromkeys((1, 2), RIGHT)),
    }
    grounding = replace(result.trace.grounding, belief=replace(result.trace.belief, trails=trails))
    result = replace(result, trace=replace(result.trace, grounding=grounding))
    tracker.track = lambda video, *_: small_then_large(video)
    corrected = result.correct(2, box=tuple(RIGHT))
    assert [mask.sum() for mask in corrected.masks][:2] == areas


def test_the_tracker_is_told_where_a_look_alike_touches_the_users_object():
    trails = {
        1: Trail("dog", {0: LARGE, 1: LEFT}),
        2: Trail("dog", {0: RIGHT, 1: RIGHT}),
        3: Trail("person", {0: LARGE, 1: LARGE}),
    }
    (encounter,) = look_alikes.encounters(1, 2, trails)
    assert (encounter.frame, encounter.box, encounter.rivals) == (0, RIGHT, (LARGE,))
