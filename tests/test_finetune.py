"""Training on a user's dataset without DVC, and the tables that come of it."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from clips import true_mask
from PIL import Image

import rcot
from rcot.cli import main
from rcot.data.shapes.as_cvat import write_example_dataset
from rcot.data.shapes.questions import write_questions
from rcot.recipes import RCOT_SEG
from rcot.video.masks import write_mask

ROOT = Path(__file__).parent.parent
TINY = {"sft": {"steps": 4, "batch_size": 2}, "grpo": {"steps": 1, "batch_size": 2, "rollouts": 2}}


@pytest.fixture
def data(tmp_path):
    write_example_dataset(tmp_path / "data", {"train": 2, "val": 1})
    return tmp_path / "data"


def install_wheel(tmp_path):
    """The environment of a process that has rcot's wheel, and no DVC."""
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    (tmp_path / "site/dvc.py").write_text("raise ImportError")
    return os.environ | {"PYTHONPATH": str(tmp_path / "site")}


@pytest.mark.slow
def test_a_reward_is_compared_with_the_plain_recipe_from_a_wheel(tmp_path, tiny_sam2):
    page = (ROOT / "docs/extending.md").read_text("utf-8")
    example = re.findall(r"```python\n(.*?)```", page, re.S)[0]
    assert len([line for line in example.splitlines() if line]) <= 15
    for old, new in {
        '"train": 40, "val": 10': '"train": 2, "val": 1',
        "steps=20": "steps=1, batch_size=4",
        'quality="draft"': f'quality="draft", tracker={tiny_sam2!r}',
    }.items():
        assert old in example
        example = example.replace(old, new)
    command = [sys.executable, "-c", example + "print(rcot.__file__)"]
    env = install_wheel(tmp_path)
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert not done.returncode, done.stderr[-3000:]
    assert "'gain_interval'" in done.stdout and str(tmp_path / "site") in done.stdout
    results = rcot.Results(tmp_path / "runs/idea")
    assert results.history("mine").curve("rewards/right_count/mean")[1]
    assert not results.history("plain").curve("rewards/right_count/mean")[1]


@pytest.mark.slow
def test_the_notebook_runs_from_a_wheel_outside_the_checkout(tmp_path, tiny_sam2):
    env = install_wheel(tmp_path)
    text = (ROOT / "notebooks/19_your_own_data.ipynb").read_text("utf-8")
    tracker = f'quality=\\"draft\\", tracker={tiny_sam2!r}'
    (tmp_path / "own.ipynb").write_text(text.replace('quality=\\"draft\\"', tracker), "utf-8")
    given = json.dumps({"videos": {"train": 2, "val": 1}, "settings": TINY})
    command = [sys.executable, "-m", "papermill", "own.ipynb", "done.ipynb", "-y", given]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert not done.returncode, done.stderr[-3000:]
    out = tmp_path / "runs/your_own_data"
    assert (out / "paper/comparison.tex").read_text().count(r"\\") == 4
    assert str(tmp_path / "site") in (out / "run/eval/base/run.json").read_text()
    assert not rcot.check("custom", out / "data", split="corrected").problems


@pytest.mark.slow
def test_the_command_resumes_and_keeps_to_its_data(data, tmp_path, tiny_sam2, monkeypatch, capsys):
    command = ["train", "rcot-seg", "nano", "custom", str(data), "--out", str(tmp_path / "run")]
    command += [
        "--set",
        "sft.steps=2",
        "--set",
        "grpo=null",
        "--tracker",
        tiny_sam2,
        "--limit",
        "1",
    ]
    with monkeypatch.context() as patch:
        patch.setattr("rcot.pipeline.finetuning.evaluate", Mock(side_effect=KeyboardInterrupt))
        assert main(command) == 130
    weights = tmp_path / "run/model/model.safetensors"
    trained = weights.stat().st_mtime_ns
    assert main(command) == 0 and weights.stat().st_mtime_ns == trained
    assert rcot.load_policy(weights.parent).settings["frames"] == 6
    export = data / "masks/train-000/annotations.xml"
    export.write_text(re.sub(r'(frame="11".*outside=)"0"', r'\1"1"', export.read_text()))
    assert main(command) == 2 and "other data; use a new folder" in capsys.readouterr().err


@pytest.fixture
def quickly(data, tmp_path, nano, tiny_sam2, monkeypatch):
    """`finetune`, in which a copy of the nano model stands in for the training."""
    monkeypatch.setattr(
        rcot.Model, "train", lambda model, to: shutil.copytree(nano, to, dirs_exist_ok=True)
    )

    def finetune(recipe="rcot-seg", base="nano", **more):
        options = {"limit": 1, "method": untracked, "tracker": tiny_sam2, "settings": {"sft": None}}
        return rcot.finetune(recipe, base, "custom", data, tmp_path / "run", **options | more)

    return finetune


def untracked(run):
    return rcot.Masks(run.episode.video)


def test_what_is_skipped_is_in_the_result(quickly, data, tmp_path):
    (data / "masks/train-001/annotations.xml").write_text("<annotations>")
    done = quickly()
    assert done.skipped and all(cause.startswith("train-001, expression") for cause in done.skipped)
    assert json.loads((tmp_path / "run/training.json").read_text())["skipped"] == done.skipped


def test_overwriting_loses_no_file_of_a_person_s_and_no_input(quickly, tmp_path):
    def paying(amount):
        return RCOT_SEG.with_reward(lambda attempt: amount, name="bonus")

    model = quickly(paying(1)).model
    notes = [tmp_path / "run" / name / "notes.txt" for name in ("model", "eval/base", "comparison")]
    for path in notes:
        path.write_text("mine")
    quickly(paying(1))
    with pytest.raises(rcot.InputError, match="other code"):
        quickly(paying(2))
    with pytest.raises(rcot.InputError, match="is an input"):
        quickly(base=model, overwrite=True)
    quickly(paying(2), overwrite=True)
    assert [path.read_text() for path in notes] == ["mine"] * 3


def test_a_held_out_video_under_another_name_is_refused(quickly, data):
    (held_out,) = data.glob("videos/val-000*")
    (trained,) = data.glob("videos/train-001*")
    if held_out.is_dir():
        shutil.copytree(held_out, trained, dirs_exist_ok=True)
    else:
        shutil.copy(held_out, trained)
    with pytest.raises(rcot.InputError, match="train-001 of train is val-000 of val"):
        quickly()


@pytest.mark.slow
def test_a_recipe_for_questions(tmp_path):
    write_questions(tmp_path, {"train": 1, "val": 1}, 0)
    base, settings = ROOT / "reports/checkpoints/qa_base", {"grpo": TINY["grpo"]}
    done = rcot.finetune("sdrl", base, "shapes-qa", tmp_path, tmp_path / "run", settings=settings)
    assert [*done.runs] == ["base", "GRPO"] and rcot.load_policy(done.model).codec.recipe == "sdrl"
    assert "Accuracy" in (tmp_path / "run/comparison/comparison.md").read_text()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"recipe": "sdrl"}, "cannot be trained on custom's expressions"),
        ({"recipe": "agent-rvos"}, "cannot be trained"),
        ({"held_out": "train"}, "train-000 is in train and in train"),
        ({"held_out": "test"}, "has no test.csv"),
        ({"settings": {"sft": {"step": 3}}}, "settings.sft.step: there is no such setting"),
        ({"settings": {"sft": None, "grpo": None}}, "needs grpo, or sft"),
        ({"quality": "best"}, "unknown quality"),
        ({"base": "/no/model"}, "cannot load the model /no/model"),
    ],
)
def test_what_would_fail_late_is_refused_first(data, tmp_path, given, cause):
    usual = {"recipe": "rcot-seg", "base": "nano", "dataset": "custom", "root": data}
    with pytest.raises(rcot.InputError, match=cause):
        rcot.finetune(out=tmp_path / "run", **usual | given)
    assert not (tmp_path / "run").exists()


def test_any_number_of_runs_make_tables_and_a_figure(davis, tmp_path):
    runs = {}
    for name, mask in {
        "[none] a|b": 0 * true_mask(),
        "50% & x_1": true_mask() == 1,
        "all": true_mask(),
    }.items():
        runs[name] = tmp_path / f"run{len(runs)}"
        for id_, frame in np.ndindex(5, 4):
            (folder := runs[name] / f"masks/classic-car/{id_}").mkdir(parents=True, exist_ok=True)
            write_mask(folder / f"{frame:05}.png", mask)
        rcot.score("ref-davis", davis, runs[name] / "masks", runs[name])
    found = rcot.compare(runs, out=(out := tmp_path / "out"), show=["classic-car/4"])
    assert found["runs"]["50% & x_1"]["gain"] == pytest.approx(2 / 3)
    latex = [" ".join(line.split()) for line in (out / "comparison.tex").read_text().splitlines()]
    assert latex[1:3] == [r"\toprule", r"Run & J & F & J\&F & Gain (95\% interval) \\"]
    assert latex[4].startswith(r"{[}none] a\textbar{}b & 0.000") and latex[-2] == r"\bottomrule"
    assert latex[5].startswith(r"50\% \& x\_1 & \textbf{0.667}")
    assert r"\[none\] a\|b" in (out / "comparison.md").read_text()
    assert Image.open(out / "comparison.png").height == 72 + 4 * 306
    shutil.rmtree(runs["all"] / "masks")
    assert "masks: no such file" in rcot.compare([*runs.values()], out)["no_figure"]
    assert (out / "comparison.tex").exists() and not (out / "comparison.png").exists()
