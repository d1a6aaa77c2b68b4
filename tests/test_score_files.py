"""What `eval`, `score`, `check` and `compare` may replace, and what their results state."""

import json
import shutil

import numpy as np
import pytest
from clips import encode, numbered, spoil
from painting import LEFT, RIGHT, Lab, cups
from PIL import Image
from scripted import scripted

import rcot
from rcot.data.question import readable
from rcot.eval.registry import BENCHMARKS
from rcot.eval.tables import read_rows
from rcot.video.masks import write_mask


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def stored(folder):
    return json.loads((folder / "metrics.json").read_text())


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("coarse", ["run", "run/predictions", "run/../run"])
def test_overwrite_spares_the_coarse_masks(lab, coarse):
    lab.evaluate()
    before = files(lab.out)
    with pytest.raises(rcot.InputError, match="is an input"):
        lab.evaluate(coarse=lab.folder / coarse, overwrite=True)
    assert files(lab.out) == before


def test_overwrite_spares_masks_that_are_the_truth(lab):
    lab.evaluate(out := lab.root / "run")
    lab.list("clip,the left cup,1,run/predictions/clip/0", head="video,query,objects,masks")
    with pytest.raises(rcot.InputError, match="is an input"):
        lab.evaluate(out, overwrite=True)
    assert len(list(out.glob("predictions/clip/0/*.png"))) == 3


def test_overwrite_spares_other_people_s_files(lab):
    lab.evaluate()
    names = ("notes.txt", "traces/notes.json", "predictions/clip/0/notes.txt", "predictions/a.png")
    for name in names:
        (lab.out / name).write_text("mine")
    assert lab.evaluate(overwrite=True)["J"] == 1 and len(lab.asked) == 2
    assert [(lab.out / name).read_text() for name in names] == ["mine"] * 4


def test_an_edited_table_is_kept_and_does_not_stop_a_run_from_resuming(lab):
    lab.evaluate(limit=1)
    (lab.out / "expressions.csv").write_text("my notes")
    assert lab.evaluate()["count"] == 2
    assert [path.read_text() for path in lab.out.glob("set-aside/*/*.csv")] == ["my notes"]
    assert lab.evaluate(overwrite=True)["count"] == 2


def test_a_limit_leaves_a_full_run_s_scores(lab):
    whole = lab.evaluate()
    first = lab.evaluate(limit=1)
    assert (first["count"], lab.asked) == (1, [])
    assert (stored(lab.out), stored(lab.out / first["folder"])) == (whole, first)
    with pytest.raises(rcot.InputError, match="with other examples"):
        lab.score(out="run", limit=1)
    assert lab.evaluate(limit=1, overwrite=True) == stored(lab.out)
    assert not (lab.out / first["folder"] / "metrics.json").exists()


def test_a_run_that_stops_short_has_no_scores(lab, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    lab.evaluate(limit=1)
    monkeypatch.setattr(rcot.Masks, "save", stop)
    with pytest.raises(KeyboardInterrupt):
        lab.evaluate()
    assert not (lab.out / "metrics.json").exists()


def test_scores_replace_only_those_of_the_same_predictions(lab):
    lab.list(LEFT)
    right, wrong = lab.predict("right", 1), lab.predict("wrong", 2)
    assert lab.score(right)["J"] == lab.score(wrong / "../right")["J"] == 1
    with pytest.raises(rcot.InputError, match=r"other predictions.*--overwrite"):
        lab.score(wrong)
    shutil.rmtree(lab.folder / "scores/.rcot-written")  # as version 0.1 left it
    with pytest.raises(rcot.InputError, match="other predictions"):
        lab.score(wrong)
    assert stored(lab.folder / "scores")["J"] == 1
    assert lab.score(wrong, overwrite=True)["J"] == 0


def test_a_check_replaces_only_its_own_pictures(lab):
    out = lab.folder / "check"
    first, _ = rcot.check("custom", lab.root, out).overlays
    assert rcot.check("custom", lab.root, out).overlays[0] == first
    shutil.rmtree(out / ".rcot-written")  # as version 0.1 left it
    assert rcot.check("custom", lab.root, out).overlays[0] == first
    (lab.folder / "mine").mkdir()
    (mine := lab.folder / "mine" / first.name).write_text("my picture")
    with pytest.raises(rcot.InputError, match="is not from an earlier rcot run"):
        rcot.check("custom", lab.root, mine.parent, overwrite=True)
    assert mine.read_text() == "my picture"


def test_a_comparison_replaces_neither_another_nor_an_edited_table(lab):
    lab.evaluate()
    lab.score()
    runs, out = [lab.out, lab.folder / "scores"], lab.folder / "both"
    assert rcot.compare(runs, out) == rcot.compare(runs, out)
    with pytest.raises(rcot.InputError, match="other runs"):
        rcot.compare(runs[::-1], out)
    (out / "comparison.tex").write_text("as in my paper")
    with pytest.raises(rcot.InputError, match="was changed"):
        rcot.compare(runs, out)
    assert rcot.compare(runs, out, overwrite=True)["count"] == 2


@pytest.mark.parametrize(("query", "cause"), [("cup " * 600, "2399 char"), ("\u200b", "is empty")])
def test_a_check_finds_each_query_that_an_evaluation_refuses(lab, query, cause):
    lab.list(f"clip,{query},1", RIGHT)
    (problem,) = rcot.check("custom", lab.root).problems
    assert "clip, id 0" in problem and cause in problem
    assert lab.evaluate()["bad_items"] == 1
    row = {"video": "clip", "question": "Which?", "options": ["x", query], "answer": "A"}
    (lab.root / "quiz.jsonl").write_text(json.dumps(row))
    assert cause in rcot.check("custom-qa", lab.root, split="quiz").problems[0]


def test_questions_that_are_left_out_are_counted(lab):
    usual = {"problem": "How many?", "problem_type": "numerical", "solution": "2", "path": "clip"}
    rows = [usual | {"problem_id": number} for number in range(102)]
    rows[1]["solution"], rows[2]["path"] = "a few or so", "away.mp4"
    (lab.root / "val.json").write_text(json.dumps(rows))
    metrics = rcot.evaluate("video-r1", lab.root, lab.out, policy=scripted("2"), limit=1)
    scored = rcot.score("video-r1", lab.root, lab.out, lab.folder / "scores")
    assert metrics["left_out"] == scored["left_out"] == 1
    assert "question 1: the answer" in metrics["left_out_causes"][0]
    assert metrics["left_out_causes"][0] in rcot.check("video-r1", lab.root).problems
    kept = readable(BENCHMARKS["video-r1"].examples(lab.root, "val"))
    assert (len(kept), len(kept.left_out)) == (100, 2) and "away.mp4" in kept.left_out[1]


def test_a_table_in_another_encoding(lab):
    (lab.root / "val.csv").write_text("video,query,objects\nclip,the left café cup,1\n", "cp1252")
    assert lab.evaluate(encoding="cp1252")["J"] == lab.score(encoding="cp1252")["J"] == 1
    assert lab.asked == ["the left café cup"]
    assert not rcot.check("custom", lab.root, encoding="cp1252").problems
    assert not rcot.compare([lab.out, lab.folder / "scores"], lab.folder / "both")["no_figure"]


def test_the_scores_say_which_frames_were_damaged(lab):
    path = lab.root / "videos/torn.mp4"
    encode(path, map(numbered, range(12)), g="4", bf="0", sc_threshold="0")
    spoil(path, 6)
    lab.list("torn,the left cup,none", LEFT)
    (lab.root / "quiz.csv").write_text("video,question,answer\ntorn.mp4,How many?,2\n")
    quiz = ("custom-qa", lab.root, lab.folder / "quiz")
    metrics = [
        lab.evaluate(),
        lab.score(),
        rcot.evaluate(*quiz, split="quiz", policy=scripted("2")),
    ]
    metrics.append(rcot.score(*quiz, lab.folder / "again", split="quiz"))
    assert [each["damaged"] for each in metrics] == [1] * 4
    for name in ("run/expressions", "scores/expressions", "quiz/questions", "again/questions"):
        assert read_rows(lab.folder / f"{name}.csv")[0]["damaged"] == "6 7"
    assert "damaged (6-7)" in rcot.check("custom-qa", lab.root, split="quiz").notes[0]


def test_an_ignore_region_in_your_own_masks_is_not_scored(lab):
    ids = np.where(cups() == 2, 255, cups()).astype(np.uint8)
    for frame in range(3):
        write_mask(lab.root / f"masks/clip/{frame:05}.png", ids)
    lab.list("clip,the cup,all")
    for path in lab.predict("both", 1).rglob("*.png"):
        Image.fromarray(cups() > 0).save(path)
    assert lab.score(lab.folder / "both")["J"] == lab.score(lab.predict("one", 1), "s")["J"] == 1
