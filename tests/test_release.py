"""What version 0.1.0 offered still works. release/ holds its names, notebooks and settings."""

import inspect
import json
import os
import pkgutil
import shutil
import subprocess
import sys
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


# One kernel for all, as starting fourteen would take longer than their work.
RUN_NOTEBOOKS = """
import json, pathlib, sys
from IPython.core.interactiveshell import InteractiveShell

if __name__ == "__main__":
    shell = InteractiveShell.instance()
    shell.enable_gui = lambda *_: None
    for name, parameters in json.loads(sys.argv[1]):
        shell.reset()
        shell.user_ns["__spec__"] = None  # as in a kernel; new processes look for it
        (path,) = pathlib.Path("notebooks").glob(f"{name}_*.ipynb")
        for cell in json.loads(path.read_bytes())["cells"]:
            if cell["cell_type"] == "code":
                shell.run_cell("".join(cell["source"]), store_history=True).raise_error()
            if "parameters" in cell["metadata"].get("tags", ()):
                shell.user_ns.update(parameters)
"""


@pytest.mark.weights
def test_the_release_s_notebooks_run_with_its_settings(tmp_path, nano):
    shutil.copytree(ROOT / "tests/release", tmp_path, dirs_exist_ok=True)
    (tmp_path / "stages.yaml").rename(tmp_path / "dvc.yaml")  # or DVC would take it for ours
    (tmp_path / "notebooks/videos").mkdir()
    quickstart = {"checkpoint": nano, "policy_spec": "scripted:Agreeable", "quality": "draft"}
    order = "01 A 02 03 04 05 06 07 B 08 09 10 11".split()
    plan = [("00", quickstart | {"out": "quickstart"}), *((n, {"profile": "smoke"}) for n in order)]
    env = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    command = [sys.executable, "-c", RUN_NOTEBOOKS, json.dumps(plan)]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert not done.returncode, done.stdout[-3000:] + done.stderr[-3000:]

    def report(name):
        return json.loads((tmp_path / f"reports/smoke/{name}.json").read_text())

    variants = report("ablations")["variants"]
    assert variants["full"]["JF"] == report("eval")["JF"] and variants["oracle"]["JF"] > 0.85
    assert variants["sft"]["claim"] == "GRPO adds to SFT" and len(report("ablations")["seeds"]) == 2
    assert len(report("agent_ablations")["variants"]) == 12
    for recipe in ("videorft", "video_thinker", "sdrl"):
        full = report(f"{recipe}_ablations")["variants"]["full"]
        assert report("recipes")["variants"][recipe]["accuracy"] == full["accuracy"]
    assert (tmp_path / "quickstart/trace.html").is_file()
