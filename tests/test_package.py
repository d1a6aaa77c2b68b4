"""The package as a whole: its layers, a plain install, and the docs' examples."""

import ast
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pandas
import pytest
from scripted import ACCEPT, BOX, SCAN, scripted

import rcot
from rcot.cli import COMMANDS
from rcot.cli.arguments import make_parser

ROOT = Path(__file__).parent.parent
CORE, NOT_IN_THE_CORE = (
    {"policy", "tracking", "aks", "rewards", "loop"},
    {"data", "render", "train", "eval", "pipeline"},
)
EXTRAS = "anywidget datasets decord dvc ipywidgets matplotlib pandas papermill sam2 trl"


def layer_imports():
    """For each folder or module at the package's top, the others that it imports anywhere."""
    found = {}
    for path in (ROOT / "rcot").rglob("*.py"):
        used = found.setdefault(Path(path.relative_to(ROOT).parts[1]).stem, set())
        for module, name in imported(path.read_text("utf-8")):
            place = [*module.split("."), *rcot._HOMES.get(name, name).split(".")]
            used.add(place[1])
    return {layer: used - {layer} for layer, used in found.items()}


def imported(code):
    """Each module of rcot that the code takes a name from, with that name."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "rcot":
            yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            assert not any(alias.name.startswith("rcot.") for alias in node.names)
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == "rcot":
            yield "rcot", node.attr


def test_imports_run_one_way_through_the_layout_in_the_docs():
    layout = (ROOT / "docs/architecture.md").read_text("utf-8").split("```")[1]
    order, uses = re.findall(r"(?m)^  (\w+)", layout), layer_imports()
    assert sorted(order) == sorted(uses.keys() - {"__init__", "__main__"})
    upwards = {(a, b) for n, a in enumerate(order) for b in order[n + 1 :] if b in uses[a]}
    assert not upwards
    assert not {layer for core in CORE for layer in uses[core]} & NOT_IN_THE_CORE


@pytest.mark.slow
def test_the_core_loads_nothing_of_datasets_pages_training_or_dvc():
    core = "rcot.aks, rcot.rewards, rcot.policy.local, rcot.tracking.sam2"
    script = f"import sys, {core}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    unwanted = ("trl", "dvc", "papermill", *(f"rcot.{layer}" for layer in NOT_IN_THE_CORE))
    assert "rcot.aks" in loaded and not {*unwanted} & {*loaded}


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)


@pytest.mark.weights
def test_the_additions_in_the_docs(tmp_path, monkeypatch):
    for name in ("params.yaml", "reports"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    code = "".join(examples(ROOT / "docs/extending.md")[:-1])  # test_recipes runs the last
    code = code.replace('"train": 40, "val": 10', '"train": 4, "val": 1')
    code = code.replace("steps=20", "steps=1, batch_size=4")
    exec(code, made := {"__name__": "__main__"})
    assert made["results"].history("mine").curve("rewards/right_count/mean")[1]
    assert made["result"].trace.keyframe == 11 and 0 < made["metrics"]["area"] < 0.2


def commands(page):
    """Those that are examples, and not the synopsis."""
    text = page.read_text("utf-8").replace("\\\n", "")
    lines = re.findall(r"(?m)^(?:accelerate .* -m )?rcot (\w.*)", "".join(text.split("```")[1::2]))
    return [shlex.split(line, comments=True) for line in lines if "[" not in line]


def test_every_command_in_the_docs_has_arguments_that_rcot_takes():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    parsed = [make_parser().parse_args(line) for page in pages for line in commands(page)]
    assert {arguments.command for arguments in parsed} >= COMMANDS.keys() - {"runner-up"}


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_in_the_docs_leads_to_a_file_and_a_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")]:
        links = re.findall(
            r"(?<!\w)\[[^\]\n]+\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")
        )
        for file, anchor in links:
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {file}#{anchor}"


@pytest.mark.slow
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
from rcot.pipeline import Stage
from rcot import *
for call in (
    lambda: importlib.import_module("rcot.widgets"),
    lambda: rcot.recipes.GRPO.sft("", [], "", None, None),
    lambda: Stage("sft"),
):
    try:
        call()
    except ImportError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert not done.returncode, done.stderr.decode()
    named = re.findall(rb"pip install '\.\[(\w+)\]'", done.stdout + done.stderr)
    assert named == [b"notebooks", b"train", b"train"]


@pytest.mark.slow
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
@pytest.mark.slow
def test_the_python_examples(page, tmp_path, tiny_sam2, monkeypatch):
    """With a scripted policy and a tiny tracker in place of the downloads."""
    from clips import encode, numbered

    from rcot.tracking import load_tracker

    encode(tmp_path / "clip.mp4", (numbered(index, 224, 192) for index in range(41)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rcot.policy.load_policy", lambda _: scripted(SCAN, ACCEPT, BOX))
    for module in ("inference", "tracking"):
        monkeypatch.setattr(
            f"rcot.{module}.load_tracker", lambda _, q: load_tracker(tiny_sam2, q or "balanced")
        )
    names = {}
    for example in examples(ROOT / page):
        if "rcot.widgets" not in example:  # which opens folders of the reader's own
            exec(example, names)
    assert names["result"].trace.outcome == "found"


def report(name):
    return json.loads((ROOT / f"reports/laptop/{name}.json").read_text())


def table_under(heading):
    """The numbers in each row of the first table there, by the name in its first cell."""
    section = (ROOT / "docs/results.md").read_text("utf-8").split(f"# {heading}\n")[1]
    table = re.search(r"(?m)(^\|.*\n)+", section)[0].replace("−", "-")
    rows = {}
    for name, cells in re.findall(r"(?m)^\| `([^`]+)` \|(.*)", table):
        rows[name] = [float(number) for number in re.findall(r"-?\d\.\d{3}", cells)]
    return rows


@pytest.mark.parametrize(
    ("heading", "name"),
    [
        ("Training on the shapes world", "ablations"),
        ("Episodes and the cost of a look", "episodes"),
    ],
)
def test_the_tables_of_results_are_those_of_the_reports(heading, name):
    rows = table_under(heading)
    variants = report(name)["variants"]
    assert rows.keys() == variants.keys()
    for variant, row in variants.items():
        figures = [row["JF"]]
        if variant not in ("full", "step_rewards", "oracle"):
            figures += [row["gain"], *row["gain_interval"]]
        assert rows[variant] == pytest.approx(figures, abs=6e-4)


def test_the_readme_s_figures_are_those_of_the_reports():
    readme = (ROOT / "README.md").read_text("utf-8")
    said = re.search(
        r"J&F of (\S+)\. Keyframe checking adds (\S+), reasoning (\S+) and GRPO (\S+),", readme
    )
    variants = report("ablations")["variants"]
    gains = [variants[name]["gain"] for name in ("no_aks", "answer_only", "sft")]
    true = [variants["full"]["JF"], *gains]
    assert [float(figure) for figure in said.groups()] == pytest.approx(true, abs=5e-3)


def test_the_figures_on_real_video_are_those_of_its_rows():
    rows = pandas.read_csv(ROOT / "reports/real/rows.csv", keep_default_na=False)
    parts = [
        rows[rows["set"] == "sentences"],
        rows[rows["groups"].str.contains("look-alikes")],
        rows[rows["groups"].str.contains("outside-coco")],
        rows[rows["set"] == "davis"],
        rows[rows["set"] == "events"],
        rows[rows["groups"].str.contains("core")],
        rows[rows["groups"].str.contains("action")],
        rows[rows["set"] == "composite"],
    ]
    page = (ROOT / "docs/results.md").read_text("utf-8")
    table = page.split("| With one look |\n")[1].split("\n\n")[0]
    for line, part in zip(table.splitlines()[1:], parts, strict=True):
        true = [len(part), part.JF.mean()]
        if part.one_look_JF.all():
            true.append(part.one_look_JF.astype(float).mean())
        said = [float(number) for number in re.findall(r"[\d.]+", line)]
        assert said == pytest.approx(true, abs=6e-4)


def test_the_lock_has_the_versions_that_made_the_reports():
    lines = (ROOT / "reports/versions.txt").read_text("utf-8").lower().splitlines()
    locked = dict(line.split("==") for line in lines if not line.startswith("#"))
    stages = [*(ROOT / "reports/laptop/provenance").glob("*.json")]
    assert len(stages) == 18
    for stage in stages:
        versions = json.loads(stage.read_text("utf-8"))["versions"]
        del versions["python"], versions["rcot"]
        assert versions.items() <= locked.items(), stage.name
