"""A result belongs to a video's content and to a query: never to a row's position or to a name."""

import json
import shutil

import numpy as np
import pytest
from benchmarks import rle
from clips import numbered, save_frames
from painting import LEFT, RIGHT, Lab, cups
from PIL import Image
from scripted import scripted

import rcot
from rcot.data.predictions import open_predictions
from rcot.eval import folder
from rcot.eval.registry import MASKS
from rcot.eval.runs import open_trace
from rcot.runtime.fingerprint import digest


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    assert lab.evaluate()["J"] == 1
    return lab


def queries(out):
    paths = sorted(out.glob("traces/**/*.json"))
    return [rcot.Trace.load(path).query for path in paths]


def as_version_one(out, videos):
    """Its traces had no name for their video, and another hash of it."""
    for path in out.glob("traces/**/*.json"):
        fields = json.loads(path.read_text())
        fields["settings"]["video_digest"] = digest([videos / fields["settings"].pop("video_name")])
        path.write_text(json.dumps(fields))


@pytest.mark.parametrize("older", [False, True])
def test_sorted_rows_keep_their_masks(lab, older):
    if older:
        as_version_one(lab.out, lab.root / "videos")
    lab.list(RIGHT, LEFT)
    assert lab.score()["J"] == lab.score(lab.out / "predictions")["J"] == 1
    assert np.array_equal(open_trace(lab.out / "traces/clip/0.json").true_mask(0), cups() == 1)
    assert lab.evaluate()["J"] == 1 and lab.asked == []
    assert queries(lab.out) == ["the right cup", "the left cup"]


@pytest.mark.parametrize("typed", ["The Left Cup.", "the\u00a0left  cup", "ｔhe le\u200bft cup?"])
def test_a_query_is_the_same_however_it_is_typed(lab, typed):
    lab.list(RIGHT, f"clip,{typed},1")
    assert lab.score()["J"] == 1
    both = rcot.compare([lab.out, lab.folder / "scores"], lab.folder / "both")
    assert (both["count"], both["gain"], both["no_figure"]) == (2, 0, None)
    assert lab.evaluate()["J"] == 1 and lab.asked == []


def test_a_renamed_video_keeps_its_results(lab):
    for part in ("videos", "masks"):
        (lab.root / part / "clip").rename(lab.root / part / "kitchen")
    (lab.root / "videos/kitchen/Thumbs.db").write_bytes(b"not a frame")
    lab.list("kitchen,the right cup,2", "kitchen,the left cup,1")
    assert lab.score()["J"] == 1
    assert rcot.compare([lab.out, lab.folder / "scores"], lab.folder / "both")["count"] == 2
    assert lab.evaluate()["J"] == 1 and lab.asked == []


def test_another_video_under_the_same_name_takes_no_result(lab):
    lab.film("clip", grey=200)
    with pytest.raises(rcot.InputError, match=r"clip/0 is for another video.*--fill-missing"):
        lab.score()
    lab.evaluate(other := lab.folder / "other")
    with pytest.raises(rcot.InputError, match="share no expression"):
        rcot.compare([lab.out, other], lab.folder / "both")


def test_a_changed_query_takes_no_result_and_a_new_row_is_missing(lab):
    lab.list("clip,the left mug,1", RIGHT)
    with pytest.raises(rcot.InputError, match="'the left cup', not 'the left mug'"):
        lab.score()
    metrics = lab.score(fill_missing=True)
    assert (metrics["J"], metrics["missing"]) == (0.5, 1)
    lab.list("clip,the left mug,1", LEFT, RIGHT)
    assert lab.score()["J"] == pytest.approx(2 / 3)


def test_a_deleted_row_s_result_is_set_aside_and_comes_back(lab):
    lab.list(RIGHT)
    assert lab.evaluate()["J"] == 1 and queries(lab.out) == ["the right cup"]
    (aside,) = lab.out.glob("set-aside/*")
    assert np.array_equal(rcot.Result.load(aside).masks[0], cups() == 1)
    lab.list(RIGHT, LEFT)
    assert lab.evaluate()["J"] == 1 and lab.asked == []


def test_starting_afresh_brings_back_nothing_that_was_set_aside(lab):
    lab.list(RIGHT)
    lab.evaluate()
    lab.list(LEFT, RIGHT)
    assert lab.evaluate(overwrite=True)["J"] == 1 and len(lab.asked) == 2


@pytest.mark.parametrize("moves", range(0, 16, 3))
def test_a_stop_while_results_move_mixes_up_none(lab, monkeypatch, moves):
    move, left = folder.shutil.move, iter(range(moves, -1, -1))

    def stopping(source, destination):
        is_result = source.suffix == ".png" or "trace" in source.parent.parent.name + source.name
        if is_result and next(left, 1) == 0:
            raise KeyboardInterrupt
        move(source, destination)

    lab.list(RIGHT, LEFT)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(folder.shutil, "move", stopping)
        lab.evaluate()
    assert lab.evaluate()["J"] == 1 and len(lab.asked) <= 1


@pytest.mark.parametrize("damage", ["cut", "cut at its end", "zeroed", "resized", "deleted"])
def test_a_damaged_mask_is_made_again(lab, damage):
    path = lab.out / "predictions/clip/0/00001.png"
    data = path.read_bytes()
    if damage == "resized":
        Image.new("L", (8, 8)).save(path)
    elif damage == "deleted":
        path.unlink()
    else:
        zeroed = data[:-30] + bytes(10) + data[-20:]
        path.write_bytes({"cut": data[:100], "cut at its end": data[:-20]}.get(damage, zeroed))
    assert lab.evaluate()["J"] == 1 and lab.asked == ["the left cup"]


def test_a_coarse_track_follows_its_query(lab):
    entries = {}
    for id_, query in enumerate(("The left cup", "the right cup.")):
        entries[id_] = {"exp": query, "prediction_masks": [rle(cups() == id_ + 1)] * 3}
    (results := lab.folder / "results.json").write_text(json.dumps({"clip": entries}))
    lab.list(RIGHT, LEFT)
    first, _ = listed = MASKS.examples(lab.root, "val")
    for source in (results, lab.out):
        assert np.array_equal(open_predictions(source, listed).mask(first, 0, "00000"), cups() == 2)


class Quiz:
    ROWS = (
        "north/clip,How many?,,1",
        "south/clip,How many?,,2",
        "north/clip,Which?,cup|jar,cup",
        "north/clip,Which?,jar|cup,cup",
    )

    def __init__(self, folder):
        self.root, self.out = folder / "quiz", folder / "run"
        for number, side in enumerate(("north", "south")):
            save_frames(self.root / side / "clip", [numbered(number)])
        self.list(self.ROWS)
        assert self.evaluate("1", "A", "B", "2")["accuracy"] == 1

    def list(self, rows):
        (self.root / "val.csv").write_text("\n".join(["video,question,options,answer", *rows]))

    def evaluate(self, *replies):
        return rcot.evaluate("custom-qa", self.root, self.out, policy=scripted(*replies))

    def score(self, replies, out):
        return rcot.score("custom-qa", self.root, replies, self.root.parent / out)


@pytest.mark.parametrize("older", [False, True])
def test_sorted_questions_keep_their_replies(tmp_path, older):
    quiz = Quiz(tmp_path)
    copy = shutil.copy(quiz.out / "replies.jsonl", tmp_path / "copy.jsonl")
    if older:
        as_version_one(quiz.out, quiz.root)
    quiz.list([quiz.ROWS[n] for n in (1, 0, 3, 2)])
    assert quiz.score(quiz.out, "again")["accuracy"] == quiz.score(copy, "copied")["accuracy"] == 1
    both = rcot.compare([quiz.out, tmp_path / "again", tmp_path / "copied"], tmp_path / "both")
    assert (both["count"], both["only_first"]) == (4, 0)
    assert quiz.evaluate()["accuracy"] == 1


@pytest.mark.parametrize("older", [False, True])
def test_sorted_questions_are_scored_without_their_videos(tmp_path, older):
    quiz = Quiz(tmp_path)
    if older:
        as_version_one(quiz.out, quiz.root)
    for side in ("north", "south"):
        shutil.rmtree(quiz.root / side)
    quiz.list(quiz.ROWS[::-1])
    assert quiz.score(quiz.out, "again")["accuracy"] == 1


def test_scores_against_another_truth_are_not_compared(tmp_path):
    quiz = Quiz(tmp_path)
    quiz.list(["north/clip,How many?,,5", *quiz.ROWS[1:]])
    quiz.score(quiz.out, "again")
    both = rcot.compare([quiz.out, tmp_path / "again"], tmp_path / "both")
    assert (both["count"], both["gain"], both["only_first"]) == (3, 0, 1)


def test_masks_scored_against_another_truth_are_not_compared(lab):
    lab.list("clip,the left cup,2", RIGHT)
    assert lab.score()["J"] == 0.5
    both = rcot.compare([lab.out, lab.folder / "scores"], lab.folder / "both")
    assert (both["count"], both["gain"], both["only_first"]) == (1, 0, 1)


def test_a_result_is_made_again_when_its_coarse_track_changes(lab, monkeypatch):
    monkeypatch.setattr(rcot.inference, "with_steps", lambda loop, *_, **steps: loop)  # no tracker
    lab.list(LEFT)
    options = {"out": lab.folder / "refined", "coarse": lab.predict("coarse", 1)}
    lab.evaluate(**options)
    lab.evaluate(**options)
    assert lab.asked == []
    shutil.rmtree(options["coarse"])
    lab.predict("coarse", 2)
    lab.evaluate(**options)
    assert lab.asked == ["the left cup"]


def test_a_run_of_version_one_with_code_of_its_own_resumes(lab):
    run = json.loads((lab.out / "run.json").read_text()) | {"code": "another hash"}
    (lab.out / "run.json").write_text(json.dumps(run))
    with pytest.raises(rcot.InputError, match="other code"):
        lab.evaluate()
    del run["code_version"]
    (lab.out / "run.json").write_text(json.dumps(run))
    assert lab.evaluate()["J"] == 1 and lab.asked == []
