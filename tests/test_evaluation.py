import csv
import errno
import json
import shutil

import numpy as np
import pytest
from clips import true_mask
from PIL import Image
from scripted import ACCEPT, BOX, NOTHING, SCAN, scripted

import rcot
from rcot.data.davis import read_ref_davis
from rcot.data.text import text_encoding

FOUND, ABSENT, FAILED = [SCAN, ACCEPT, BOX], [SCAN, ACCEPT, NOTHING], ["?"] * 3


def listed(root):
    return [(e.video, e.id, e.query, e.masks.ids) for e in read_ref_davis(root, "val")]


def predict(folder, id_, pixels, frames=range(4)):
    (folder / "classic-car" / id_).mkdir(parents=True)
    for frame in frames:
        Image.fromarray(pixels).save(folder / "classic-car" / id_ / f"{frame:05d}.png")


def test_expressions_get_their_usual_ids(davis):
    assert listed(davis) == [
        ("classic-car", "0", "a car", (1,)),
        ("classic-car", "2", "=an old car", (1,)),
        ("classic-car", "4", "a café sign", (2,)),
    ]


def test_the_other_common_layout(davis):
    clean = listed(davis)
    (davis / "Annotations").rename(davis / "Annotations_unsupervised")
    (davis / "davis_text_annotations").rename(davis.parent / "davis_text_annotations")
    assert listed(davis) == listed(davis.parent) == clean


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1", "utf-16"])
def test_text_files_as_people_save_them(davis, encoding):
    clean = listed(davis)
    for path in davis.rglob("*.txt"):
        text = path.read_text("utf-8").replace("\n", " \r\n\r\n").replace(" 1 ", "\t1\t")
        path.write_bytes(text.encode(encoding))
    with text_encoding("latin-1" if encoding == "latin-1" else None):
        assert listed(davis) == clean


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("classic-car one a car", "line 1: expected"),
        ('classic-car 1 ""', "line 1: expected"),
        ('classic-car 1 "a cut-off li', "line 1: the file is cut off"),
        ('../classic-car 1 "a car"', "line 1: expected"),
        ('classic-car 1 "a"\nclassic-car 1 "b"', "line 2: a second expression"),
    ],
)
def test_a_bad_line_is_named(davis, line, cause):
    (davis / "davis_text_annotations/Davis17_annot2.txt").write_text(line)
    with pytest.raises(rcot.InputError, match=f"annot2.txt, {cause}"):
        listed(davis)


def test_a_missing_true_mask_is_named(davis, tmp_path):
    (davis / "Annotations/480p/classic-car/00002.png").unlink()
    predict(tmp_path / "p", "0", true_mask())
    with pytest.raises(rcot.InputError, match=r"00002\.png: the true mask is missing"):
        rcot.score("ref-davis", davis, tmp_path / "p", tmp_path / "out")


def test_an_object_that_no_true_mask_holds(davis, tmp_path):
    (davis / "davis_text_annotations/Davis17_annot2.txt").write_text('classic-car 3 "a van"')
    predict(tmp_path / "p", "0", true_mask())
    with pytest.raises(rcot.InputError, match="no mask holds object 3"):
        rcot.score("ref-davis", davis, tmp_path / "p", tmp_path / "out")


def test_missing_predictions_score_zero_and_are_counted(davis, tmp_path):
    predict(tmp_path / "p", "0", (true_mask() == 1).astype(np.uint8) * 255)
    predict(tmp_path / "p", "4", true_mask() == 2, frames=[0, 1])
    metrics = rcot.score("ref-davis", davis, tmp_path / "p", tmp_path / "out")
    assert metrics == json.loads((tmp_path / "out/metrics.json").read_text())
    assert [metrics[key] for key in ("J", "F", "JF", "count", "missing")] == [0.5, 0.5, 0.5, 3, 2]
    with (tmp_path / "out/expressions.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["query"], float(row["JF"])) for row in csv.DictReader(file)]
    assert rows == [("a car", 1), ("'=an old car", 0), ("a café sign", 0.5)]


def test_predictions_of_the_wrong_size_or_layout(davis, tmp_path):
    predict(tmp_path / "p", "0", np.zeros((9, 8), np.uint8))
    with pytest.raises(rcot.InputError, match=r"00000\.png is 8x9.*128x96"):
        rcot.score("ref-davis", davis, tmp_path / "p", tmp_path / "out")
    with pytest.raises(rcot.InputError, match="holds no predictions"):
        rcot.score("ref-davis", davis, tmp_path, tmp_path / "out")


@pytest.fixture
def evaluate(davis, tmp_path, tiny_sam2):
    def evaluate(*replies, out="out", **options):
        options |= {"policy": scripted(*replies), "tracker": tiny_sam2, "quality": "fast"}
        return rcot.evaluate("ref-davis", davis, tmp_path / out, **options)

    return evaluate


def test_eval_counts_outcomes_and_score_agrees(evaluate, davis, tmp_path):
    metrics = evaluate(*FOUND, *FAILED, *ABSENT)
    assert [metrics[key] for key in ("found", "failed", "absent", "missing")] == [1, 1, 1, 1]
    assert rcot.Trace.load(tmp_path / "out/traces/classic-car/2.json").outcome == "failed"
    for folder in ("out", "out/predictions"):
        again = rcot.score("ref-davis", davis, tmp_path / folder, tmp_path / "again")
        assert (again["JF"], again["quality"]) == (metrics["JF"], "fast")
    assert metrics["JF"] > 0


def test_a_stopped_run_resumes_to_the_same_figures(evaluate, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        evaluate(*FOUND, *FAILED, KeyboardInterrupt())
    predict(tmp_path / "out/predictions", "4", true_mask(), frames=[0])  # half written
    assert evaluate(*FOUND, *ABSENT) == evaluate(*FOUND, *FOUND, *ABSENT, out="unbroken")


def test_a_full_disk_names_the_folder_and_loses_nothing(evaluate, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    evaluate(*FOUND, limit=1)
    with monkeypatch.context() as patch:
        patch.setattr(rcot.video.masks.Masks, "save", full)
        with pytest.raises(rcot.InputError, match=r"classic-car.2: No space left"):
            evaluate(*FOUND)
    assert evaluate(*FOUND * 2)["found"] == 3


def test_an_expression_is_done_again_if_its_text_or_masks_changed(evaluate, davis, tmp_path):
    evaluate(*FOUND * 3)
    (davis / "davis_text_annotations/Davis17_annot2.txt").write_text('classic-car 1 "a van"')
    shutil.rmtree(tmp_path / "out/predictions/classic-car/4")
    assert evaluate(*ABSENT * 2)["absent"] == 2


def test_one_folder_holds_one_setting(evaluate):
    assert evaluate(*FOUND, limit=1)["count"] == 1
    with pytest.raises(rcot.InputError, match="other max_rounds"):
        evaluate(max_rounds=1)


def test_a_replaced_video_is_done_again(evaluate, davis):
    evaluate(*FOUND * 3)
    frame = davis / "JPEGImages/480p/classic-car/00001.jpg"
    Image.open(frame).rotate(180).save(frame)
    assert evaluate(*ABSENT * 3)["absent"] == 3


def test_a_dataset_may_move(evaluate, davis, tmp_path, tiny_sam2):
    before = evaluate(*FOUND * 3)
    moved = shutil.copytree(davis, tmp_path / "moved", copy_function=shutil.copy)
    options = {"policy": scripted(), "tracker": tiny_sam2, "quality": "fast"}
    assert rcot.evaluate("ref-davis", moved, tmp_path / "out", **options) == before


def test_a_chosen_keyframe_ties_the_folder_and_one_past_the_end_is_a_bad_item(evaluate, tmp_path):
    assert evaluate(SCAN, BOX, keyframe=2, limit=1)["found"] == 1
    assert rcot.Trace.load(tmp_path / "out/traces/classic-car/0.json").keyframe == 2
    with pytest.raises(rcot.InputError, match="other keyframe"):
        evaluate()
    assert evaluate(keyframe=9, overwrite=True)["bad_items"] == 3


def test_a_word_that_the_model_lacks_fails_one_expression(nano, davis, tiny_sam2, tmp_path):
    (davis / "davis_text_annotations/Davis17_annot2.txt").write_text('classic-car 1 "the circle"')
    metrics = rcot.evaluate("ref-davis", davis, tmp_path / "out", policy=nano, tracker=tiny_sam2)
    assert metrics["bad_items"] == 2 and metrics["count"] == 3
    assert "does not know the word 'car'" in (tmp_path / "out/expressions.csv").read_text("utf-8")


def test_no_scores_but_this_run_s_own_are_replaced(evaluate, davis, tmp_path):
    def score(out, predictions="p", **options):
        return rcot.score("ref-davis", davis, tmp_path / predictions, tmp_path / out, **options)

    predict(tmp_path / "p", "0", true_mask() == 1)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/metrics.json").write_text('{"my_own": 0.61}')
    with pytest.raises(rcot.InputError, match=r"metrics\.json is not from an earlier rcot run"):
        score("mine", overwrite=True)
    metrics = evaluate(*FOUND * 3)
    with pytest.raises(rcot.InputError, match="another run's scores"):
        score("out")
    assert score("out", "out")["JF"] == metrics["JF"]
    assert score("out", limit=1, overwrite=True)["JF"] == 1


def test_a_run_records_the_libraries_versions(evaluate, tmp_path):
    import transformers

    recorded = evaluate(*FOUND, limit=1)["versions"]
    trace = rcot.Trace.load(tmp_path / "out/traces/classic-car/0.json")
    assert recorded["transformers"] == transformers.__version__
    assert trace.settings["versions"] == recorded


def test_the_second_annotator_s_files_are_latin_1_as_published(davis):
    path = davis / "davis_text_annotations/Davis17_annot2.txt"
    for encoding in ("latin-1", "utf-8"):
        path.write_text('classic-car 1 "a coupé"\n', encoding)
        assert [query for _, _, query, _ in listed(davis)] == ["a car", "a coupé", "a café sign"]
