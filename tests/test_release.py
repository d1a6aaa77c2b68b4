"""What version 0.1.0 offered still works. tests/release/ holds its names, notebooks and settings."""

import inspect
import json
import pkgutil
import shutil
from pathlib import Path

import pytest

import rcot

ROOT = Path(__file__).parent.parent
NAMES = json.loads((ROOT / "tests/release/api.json").read_text())


def test_every_released_name_takes_its_arguments_in_their_order():
    for name, released in NAMES.items():
        thing = pkgutil.resolve_name(name)
        if released:
            now = inspect.signature(thing).parameters
            assert not [argument for argument in released if argument not in now], name
            positional = [key for key, p in now.items() if p.kind is p.POSITIONAL_OR_KEYWORD]
            shared = min(len(positional), len(released))
            assert positional[:shared] == released[:shared], name
            for key, added in now.items():
                optional = added.default is not added.empty or "VAR" in added.kind.name
                assert key in released or optional, f"{name} now needs {key}"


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
    monkeypatch.chdir(ROOT)
    out = shutil.copytree(ROOT / "tests/stored" / stored, tmp_path / "out")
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
