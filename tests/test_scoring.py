"""The expected figures are what each benchmark's own script printed for these very predictions.

MeViS 7c0620b tools/eval_mevis.py; VISA ec158fd tools/eval_revos.py and eval_davis17.py;
VideoLISA 146f2bc evaluation/reason_vos/eval_reason_vos.py and evaluation/refdavis/.
"""

import csv
import json
import shutil
import zipfile

import numpy as np
import pytest
from benchmarks import FRAMES, MAKERS, predicted, read_dataset, save_predictions, save_results
from clips import encode, numbered
from PIL import Image
from scripted import ACCEPT, BOX, NOTHING, SCAN, scripted

import rcot
from rcot.cli import main
from rcot.video.masks import write_mask

FOUND, ABSENT = [SCAN, ACCEPT, BOX], [SCAN, ACCEPT, NOTHING]


class Case:
    def __init__(self, folder, dataset, split="val"):
        self.dataset, self.split, self.out = dataset, split, folder / "out"
        self.root = MAKERS[dataset](folder / dataset)
        self.expressions = read_dataset(dataset, self.root, split)
        self.masks = save_predictions(folder / "masks", self.expressions)

    def score(self, predictions=None, out=None, **options):
        given = (self.dataset, self.root, predictions or self.masks, out or self.out)
        return rcot.score(*given, split=self.split, overwrite=True, **options)


def near(metrics, tolerance, **official):
    assert {key: metrics[key] for key in official} == pytest.approx(official, abs=tolerance)


def test_mevis(tmp_path):
    metrics = Case(tmp_path, "mevis").score()
    near(metrics, 1e-12, J=0.6744093810407774, F=0.6209020361490586, JF=0.647655708594918)
    assert (metrics["N_acc"], metrics["T_acc"], metrics["count"]) == (0.5, 0.75, 12)


def test_revos(tmp_path):
    case = Case(tmp_path, "revos")
    metrics = case.score()
    # The script rounds each expression to a hundredth of a point.
    near(
        metrics,
        5e-5,
        J=0.6942583,
        F=0.6218167,
        JF=0.6580375,
        A=0.9842583,
        R=0.9314583,
        R_255=0.5333333,
    )
    near(metrics["referring"], 5e-5, J=0.7885167, F=0.6436333, A=0.9753167, R=0.8629167)
    near(metrics["reason"], 5e-5, J=0.6, F=0.6, A=0.9932, R=1.0)
    assert (metrics["kinds"]["absent"]["count"], metrics["N_acc"]) == (4, 0.5)
    (case.root / "mask_dict_foreground.json").unlink()
    assert case.score() == metrics


def test_painting_an_absent_target_moves_n_acc_and_not_revos_s_summary(tmp_path):
    case = Case(tmp_path, "revos")
    before = case.score()
    Image.new("L", (128, 96), 255).save(case.masks / "MOSE/train/a1b2/4/00000.png")
    after = case.score()
    assert after["overall"] == before["overall"] and after["N_acc"] == 0.25


def test_reasonvos(tmp_path):
    near(Case(tmp_path, "reasonvos").score(), 1e-12, J=0.7856369496865312, F=0.6642816174700917)


def test_both_davis_protocols(tmp_path):
    case = Case(tmp_path, "ref-davis")
    near(case.score(), 5e-5, J=0.4565, F=0.3550, JF=0.4057)
    metrics = case.score(protocol="toolkit")
    near(metrics, 1e-5, JF=0.6142225, J=0.66687, J_recall=0.875, J_decay=0.1529325)
    near(metrics, 1e-5, F=0.5615725, F_recall=0.5875, F_decay=0.412325)
    sets = [each["JF"] for each in metrics["sets"].values()]
    assert sets == pytest.approx([0.70293, 0.70564, 0.36992, 0.67840], abs=1e-5)

    for first, second in zip(case.expressions[:4], case.expressions[4:8], strict=True):
        for video in ("blackswan", "camel"):
            pair = [
                e for e in case.expressions if e.video == video and e.id in (first.id, second.id)
            ]
            (folder := tmp_path / f"merged/anno_{first.id}/{video}").mkdir(parents=True)
            for frame in range(5):
                one, two = (predicted(e, frame) for e in pair)
                write_mask(folder / f"{frame:05}.png", np.where(one, 1, 2 * two))
    assert case.score(tmp_path / "merged", protocol="toolkit")["JF"] == metrics["JF"]
    shutil.rmtree(case.masks / "camel")
    halved = case.score(protocol="toolkit")
    assert halved["missing"] == 8 and 0.2 < halved["JF"] < 0.4


@pytest.mark.parametrize("dataset", ["mevis", "revos", "reasonvos", "ref-davis"])
def test_every_form_of_prediction_scores_the_same(tmp_path, dataset):
    case = Case(tmp_path, dataset)
    metrics = case.score()
    save_predictions(tmp_path / "ones/Annotations", case.expressions, value=1)
    results = save_results(tmp_path / "sa2va/results.json", case.expressions)
    shutil.rmtree(next(case.root.rglob("JPEGImages")) if dataset == "revos" else case.masks)
    assert [case.score(p) for p in (tmp_path / "ones", results, results.parent)] == [metrics] * 3


def test_what_is_missing_scores_zero_even_where_the_target_is_absent(tmp_path):
    case = Case(tmp_path, "mevis")
    kept = [e for e in case.expressions if (e.video, e.id) != ("u0", "4")]
    before, after = case.score(), case.score(save_results(tmp_path / "results.json", kept))
    assert (after["count"], after["missing"], after["N_acc"]) == (12, 1, 0.25)
    assert after["JF"] == pytest.approx(before["JF"] - 1 / 12)


@pytest.mark.parametrize(
    ("dataset", "top"), [("mevis", "v0"), ("ref-youtube-vos", "Annotations/y1")]
)
def test_a_split_without_masks_gives_a_submission(tmp_path, capsys, dataset, top):
    case = Case(tmp_path, dataset, "valid")
    command = ["score", dataset, case.root, case.masks, "--split", "valid", "--out", case.out]
    assert main(list(map(str, command))) == 0
    assert "cannot be scored here" in capsys.readouterr().out
    with zipfile.ZipFile(case.out / "submission.zip") as archive:
        assert archive.namelist() == [f"{top}/{i}/{name}.png" for i in "01" for name in FRAMES]
        with archive.open(f"{top}/1/00010.png") as file:
            assert np.array_equal(Image.open(file), 255 * predicted(case.expressions[1], 2))

    first = case.masks / case.expressions[0].video / "0"
    (first / "00005.png").unlink()
    assert main(list(map(str, command))) == 2
    assert "--fill-missing" in capsys.readouterr().err
    assert case.score(fill_missing=True)["missing"] == 1
    Image.new("L", (8, 8)).save(first / "00005.png")
    with pytest.raises(rcot.InputError, match="is 8x8, but the frame is 128x96"):
        case.score()


@pytest.mark.parametrize("dataset", MAKERS)
def test_from_a_folder_to_a_table_or_a_zip(tmp_path, tiny_sam2, dataset):
    root, out = MAKERS[dataset](tmp_path / dataset), tmp_path / "out"
    count = len(read_dataset(dataset, root, "val"))
    policy = scripted(*FOUND, *ABSENT * (count - 1))
    metrics = rcot.evaluate(dataset, root, out, policy=policy, tracker=tiny_sam2)
    assert (metrics["count"], metrics["found"], metrics["missing"]) == (count, 1, 0)
    assert (
        (out / "submission.zip").exists()
        == (metrics["JF"] is None)
        == (dataset == "ref-youtube-vos")
    )
    assert rcot.score(dataset, root, out, tmp_path / "again")["JF"] == metrics["JF"]


def test_eval_goes_on_past_bad_items_and_counts_them(tmp_path, tiny_sam2):
    case = Case(tmp_path, "mevis")
    frame = case.root / "valid_u/JPEGImages/u0/00015.jpg"
    whole = frame.read_bytes()
    frame.write_bytes(whole[:700])
    tracks = json.loads((path := case.root / "valid_u/mask_dict.json").read_text())
    path.write_text(json.dumps(tracks | {"13": tracks["13"][:4]}))

    def evaluate():
        policy = scripted(*ABSENT * 6)
        return rcot.evaluate("mevis", case.root, case.out, policy=policy, tracker=tiny_sam2)

    metrics = evaluate()
    assert [metrics[key] for key in ("count", "failed", "bad_items", "N_acc")] == [12, 6, 7, 0.5]
    assert metrics["JF"] == pytest.approx(2 / 12)
    assert "00015.jpg: not a readable" in rcot.Trace.load(case.out / "traces/u0/0.json").error
    assert "anno_id 13 has 4 masks" in (case.out / "expressions.csv").read_text("utf-8-sig")
    frame.write_bytes(whole)
    assert [evaluate()[key] for key in ("failed", "bad_items")] == [0, 1]


def test_a_checkpoint_that_changed_in_place_is_not_mixed_in(world, nano, tiny_sam2, tmp_path):
    model, out = shutil.copytree(nano, tmp_path / "model"), tmp_path / "out"
    options = {"limit": 1, "policy": model, "tracker": tiny_sam2}
    first = rcot.evaluate("shapes", world, out, **options)
    run = json.loads((out / "run.json").read_text())
    del run["root"]
    (out / "run.json").write_text(json.dumps(run | {"models": dict.fromkeys(run["models"])}))
    assert rcot.evaluate("shapes", world, out, **options) == first  # as the first release wrote it
    shutil.copy(f"{nano}/../base/model.safetensors", model)
    with pytest.raises(rcot.InputError, match="other models"):
        rcot.evaluate("shapes", world, out, **options)


def test_two_runs_compared(tmp_path, capsys):
    case = Case(tmp_path, "revos")
    first = case.score(out=tmp_path / "a")
    shutil.rmtree(case.masks / "UVO/all/-CiPki3XuVI/3")
    second = case.score(out=tmp_path / "b")
    result = rcot.compare([tmp_path / "a", tmp_path / "b"], tmp_path / "c")
    assert result["gain"] == pytest.approx(second["JF"] - first["JF"]) == pytest.approx(-0.15)
    assert (result["interval"], result["better"], result["worse"]) == ([-0.3, 0.0], 0, 1)

    table = tmp_path / "b/expressions.csv"
    table.write_bytes(b"".join(table.read_bytes().splitlines(keepends=True)[:-1]))
    assert (
        main(["compare", *(str(tmp_path / name) for name in "ab"), "--out", str(tmp_path / "c")])
        == 0
    )
    assert "1 only in the first" in capsys.readouterr().err
    with (tmp_path / "c/differences.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["query"], row["second"]) for row in csv.DictReader(file)]
    assert rows[:2] == [("a piano", ""), ("what leaves early", "0.0")]


def test_a_broken_file_of_masks_stops_eval_before_any_work(tmp_path):
    case = Case(tmp_path, "mevis")
    (case.root / "valid_u/mask_dict.json").write_text('{"1": [')
    with pytest.raises(rcot.InputError, match=r"mask_dict\.json: not valid JSON"):
        rcot.evaluate("mevis", case.root, case.out, policy="no/such-model")
    assert not case.out.exists()


def test_a_video_that_is_away_for_one_run_loses_nothing(tmp_path, tiny_sam2):
    (tmp_path / "videos").mkdir()
    for name in "ab":
        encode(tmp_path / f"videos/{name}.mp4", map(numbered, range(3)))
    (tmp_path / "val.csv").write_text("video,query,objects\na,it,none\nb,it,none\n")

    def evaluate(*replies):
        options = {"policy": scripted(*replies), "tracker": tiny_sam2}
        return rcot.evaluate("custom", tmp_path, tmp_path / "out", **options)

    whole = evaluate(*ABSENT * 2)
    (tmp_path / "videos/b.mp4").rename(tmp_path / "away")
    assert evaluate()["bad_items"] == 1
    (tmp_path / "away").rename(tmp_path / "videos/b.mp4")
    assert evaluate() == whole
