"""A sample of each stored format, as version 1 wrote it. Each must open whole in every release."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import rcot
from rcot.data.shapes import dataset, questions
from rcot.data.shapes.as_cvat import write_example_dataset
from rcot.eval.scoring import read_run
from rcot.policy.codec import Codec
from rcot.recipes import curation
from rcot.recipes.rcot_seg import samples
from rcot.runtime.io import read_lines, to_line
from rcot.train.history import History
from rcot.train.saved_rollouts import SavedGroup
from rcot.video.masks import read_mask

STORED = Path(__file__).parent / "stored"


def holds(now, then):
    """Whether every stored value was read. A later release may add fields."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("shapes/train.jsonl", dataset.Record),
        ("shapes-qa/train.jsonl", questions.Record),
        ("cot_v1.jsonl", samples.Record),
        ("traces_v1.jsonl", curation.Record),
        ("checkpoint_v1/history.json", History),
        ("rollouts_v1.jsonl", SavedGroup),
    ],
)
def test_records(name, kind):
    (record,), then = read_lines(STORED / name, kind), json.loads((STORED / name).read_bytes())
    assert then["format"] == 1 and holds(json.loads(to_line(record)), then)


def test_traces():
    paths = [STORED / "trace_v1.json", *STORED.glob("eval*/traces/**/*.json")]
    assert len(paths) == 3
    for path in paths:
        assert holds(json.loads(rcot.Trace.load(path).to_json()), json.loads(path.read_bytes()))


def test_a_result_with_several_queries_trails_and_a_correction(tmp_path):
    folder = STORED / "result_v1"
    results = rcot.Result.load(folder / "run", video=folder / "cups.mp4")
    stored = json.loads((folder / "run/trace.json").read_bytes())["traces"]
    assert len(results) == len(stored) == 2 and results[1].trace.corrections
    results.save(tmp_path)

    saved = json.loads((tmp_path / "trace.json").read_bytes())["traces"]
    for now, then in zip(saved, stored, strict=True):
        del then["video"]["path"]  # it was opened from another place
        assert then["scan"]["trails"] and holds(now, then)
    masks = [path.relative_to(folder / "run") for path in folder.glob("run/masks/*/*.png")]
    assert len(masks) == 24
    for mask in masks:
        assert np.array_equal(read_mask(tmp_path / mask), read_mask(folder / "run" / mask))


def test_the_results_of_variants():
    results = rcot.Results(STORED / "variants_v1")
    index = json.loads((STORED / "variants_v1/variants.json").read_bytes())
    assert results.names == ["full", "no_aks"]
    for name, seeds in index["variants"].items():
        line = json.loads((STORED / "variants_v1" / seeds["0"]["files"][0]).read_bytes())
        assert holds(results.rows(name)[0], line["row"])
        assert results.summary(name)["JF"] == pytest.approx(line["row"]["JF"])
    assert results.history("full").rows


def test_a_training_folder_opens_and_is_not_trained_over(nano, tmp_path):
    out = shutil.copytree(STORED / "training_v1", tmp_path / "run")
    assert len(read_lines(out / "traces.jsonl", samples.Record)) == 2
    assert History.load(out / "model").rows
    stored = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    write_example_dataset(tmp_path / "data", {"train": 1, "val": 1})
    with pytest.raises(rcot.InputError, match="--overwrite"):
        rcot.finetune("rcot-seg", nano, "custom", tmp_path / "data", out)
    assert all(path.read_bytes() == content for path, content in stored.items())


@pytest.mark.weights
def test_a_planner_gives_the_logits_of_its_adapter():
    import torch
    from peft import AutoPeftModelForCausalLM

    from rcot.policy.tracks.planner import Planner

    folder = str(STORED / "planner_v1")
    planner = Planner.load(folder)
    reference = AutoPeftModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokens = torch.tensor([[5, 600, 70, 8000]])
    with torch.no_grad():
        logits = planner.chat.model(tokens).logits
        torch.testing.assert_close(logits, reference(tokens).logits, atol=1e-3, rtol=0)
        with reference.disable_adapter():
            assert (logits - reference(tokens).logits).abs().max() > 1e-2
    assert planner.taught


def test_a_codec():
    path = STORED / "checkpoint_v1/rcot_codec.json"
    assert holds(Codec.load(path).model_dump(mode="json"), json.loads(path.read_bytes()))


@pytest.mark.parametrize(
    ("name", "folder", "figure"),
    [("shapes", "eval_v1", "JF"), ("shapes-qa", "eval_qa_v1", "accuracy")],
)
def test_an_evaluation_is_scored_again_to_its_own_figure(name, folder, figure, tmp_path):
    then = json.loads((STORED / folder / "metrics.json").read_bytes())[figure]
    rcot.score(name, STORED / name, STORED / folder, tmp_path / "now", split="train")
    both = rcot.compare([STORED / folder, tmp_path / "now"], out=tmp_path / "both")
    assert both["first"] == pytest.approx(then) == both["second"] and then > 0
    assert read_run(STORED / folder)["dataset"] == name


@pytest.mark.parametrize(
    ("dataset", "stored", "figure", "options"),
    [
        pytest.param(
            "shapes",
            "eval_v1",
            "JF",
            {"method": "agent-rvos", "quality": "draft"},
            marks=pytest.mark.weights,
        ),
        ("shapes-qa", "eval_qa_v1", "accuracy", {"recipe": "video-thinker"}),
    ],
)
def test_a_stored_evaluation_resumes(dataset, stored, figure, options, tmp_path, monkeypatch):
    monkeypatch.chdir(STORED.parent.parent)
    out = shutil.copytree(STORED / stored, tmp_path / "out")
    run, then = (json.loads((out / name).read_bytes()) for name in ("run.json", "metrics.json"))
    traces = {path: path.read_bytes() for path in out.glob("traces/**/*.json")}
    policy = rcot.load_policy(run["policy"]["model"])
    # The committed checkpoints are retrained now and then; this one stands for the stored run's.
    policy.models = {name: run["models"][name] for name in policy.models}
    policy.settings = run["policy"]

    def evaluate(**more):
        return rcot.evaluate(
            dataset, run["root"], out, split="train", policy=policy, **options, **more
        )

    assert evaluate(limit=1)[figure] == then[figure]
    assert evaluate(limit=2)["count"] == 2 == len([*out.glob("traces/**/*.json")])
    assert all(path.read_bytes() == content for path, content in traces.items())
