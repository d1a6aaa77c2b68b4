"""The package as a whole: its layers, its public names, a plain install, and the docs' examples."""

import ast
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from scripted import ACCEPT, BOX, SCAN, scripted

import rcot

ROOT = Path(__file__).parent.parent
# Each of these is put off until a call: a trace displays itself, and questions share two commands.
UPWARDS = {("trace", "render"), ("scoring", "qa"), ("evaluation", "qa")}
EXTRAS = "anywidget datasets decord dvc ipywidgets matplotlib pandas papermill sam2 skimage trl"


def test_imports_run_down_the_table_in_the_docs():
    text = (ROOT / "docs/architecture.md").read_text("utf-8")
    order = re.findall(r"`(\w+)/?`", " ".join(re.findall(r"(?m)^\|([^|]*)", text)))
    modules = {path.stem for path in (ROOT / "rcot").glob("[!_.]*")}
    assert sorted(order) == sorted(modules)
    upwards = set()
    for path in (ROOT / "rcot").rglob("*.py"):
        own = Path(path.relative_to(ROOT).parts[1]).stem
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("rcot") and own in order:
                used = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                upwards |= {(own, name) for name in used if name in order[: order.index(own)]}
    assert upwards == UPWARDS


def test_the_public_names_are_those_in_the_docs():
    table = (ROOT / "docs/usage.md").read_text("utf-8").split("| Name | Purpose |")[1]
    listed = re.findall(r"`(\w+)[(.`]", " ".join(re.findall(r"(?m)^\|([^|]*)", table)))
    assert {*listed} == {*rcot.__all__, "widgets"}
    assert all(getattr(rcot, name) for name in rcot.__all__)


def test_a_plain_install_runs_and_names_the_extras(video, server, tiny_sam2, tmp_path):
    server.replies = [SCAN, ACCEPT, BOX, "<answer>bars</answer>"]
    script = f"""
import importlib, sys
sys.modules.update(dict.fromkeys({EXTRAS.split()}))
import rcot, rcot.cli
video, policy = {str(video.path)!r}, {server.url!r}
result = rcot.segment(video, "the bar", policy=policy, tracker={tiny_sam2!r})
result.save("out")
assert "the bar" in result.trace._repr_html_()
assert rcot.ask(video, "What?", policy=policy).answer == "bars"
assert rcot.cli.main(["bench", "--out", "bench", "--only", "grpo"]) == 2
for name in ("widgets", "train.sft", "pipeline"):
    try:
        importlib.import_module("rcot." + name)
    except ImportError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert not done.returncode, done.stderr.decode()
    named = re.findall(rb"pip install '\.\[(\w+)\]'", done.stdout + done.stderr)
    assert named == [b"notebooks", b"train", b"train", b"train"]


def test_a_downloaded_model_loads_without_retries_when_the_hub_is_away(tiny_sam2, tmp_path):
    shutil.copytree(tiny_sam2, tmp_path / "models--some--sam2/snapshots" / ("a" * 40))
    (tmp_path / "models--some--sam2/refs").mkdir()
    (tmp_path / "models--some--sam2/refs/main").write_text("a" * 40)
    script = "import rcot.tracking as t; print(t.load_tracker('some/sam2', None).models)"
    with socket.socket() as silent:  # holds the port, and listens to nobody
        silent.bind(("127.0.0.1", 0))
        hub = f"http://127.0.0.1:{silent.getsockname()[1]}"
        env = os.environ | {"HF_ENDPOINT": hub, "HF_HUB_CACHE": str(tmp_path)}
        done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True)
    assert b"a" * 40 in done.stdout and b"Retry" not in done.stderr, done.stderr.decode()


@pytest.mark.parametrize("page", ["README.md", "docs/usage.md"])
def test_the_python_examples(page, tmp_path, tiny_sam2, monkeypatch):
    """With a scripted policy and a tiny tracker in place of the downloads."""
    from clips import encode, numbered

    from rcot.tracking.sam2 import Sam2Tracker

    encode(tmp_path / "clip.mp4", (numbered(index, 224, 192) for index in range(41)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rcot.inference.load_policy", lambda _: scripted(SCAN, ACCEPT, BOX))
    for module in ("inference", "tracking"):
        monkeypatch.setattr(f"rcot.{module}.load_tracker", lambda _, q: Sam2Tracker(tiny_sam2, q))
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S):
        exec(example, names)
    assert names["result"].trace.outcome == "found"


def test_the_lock_has_the_versions_that_made_the_reports():
    lines = (ROOT / "reports/versions.txt").read_text("utf-8").lower().splitlines()
    locked = dict(line.split("==") for line in lines if not line.startswith("#"))
    stages = [*(ROOT / "reports/laptop/provenance").glob("*.json")]
    assert len(stages) == 13
    for stage in stages:
        versions = json.loads(stage.read_text("utf-8"))["versions"]
        del versions["python"], versions["rcot"]
        assert versions.items() <= locked.items(), stage.name
