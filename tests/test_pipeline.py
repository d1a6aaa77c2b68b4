import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter, UserList
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import nbformat
import papermill
import psutil
import pytest
from benchmarks import MAKERS

from rcot import InputError, Model, Results
from rcot.data.shapes.as_cvat import write_example_dataset
from rcot.data.shapes.questions import write_questions
from rcot.pipeline import Stage
from rcot.pipeline.__main__ import main
from rcot.pipeline.sources import your_modules
from rcot.recipes import RCOT_SEG, SDRL
from rcot.recipes.rcot_seg import from_settings
from rcot.recipes.rcot_seg.samples import keep
from rcot.runtime import areas
from rcot.runtime.config import read_yaml
from rcot.train.fitting import shuffled

ROOT = Path(__file__).parent.parent
CORE = ("data", "base", "cot", "sft", "grpo", "episodes", "eval", "ablations", "cold_starts")
RECIPES = ("videorft", "video_thinker", "sdrl")
STAGES = (*CORE, "agent", "qa_base", *RECIPES, "transfer", "combined", "tracks", "cues")


def copy(folder):
    for name in ("rcot", "notebooks"):
        skipped = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, folder / name, ignore=skipped, dirs_exist_ok=True)
    for name in (
        ".dvc/config",
        ".dvc/.gitignore",
        ".dvcignore",
        ".gitignore",
        "data/README.md",
        "dvc.yaml",
        "params.yaml",
    ):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    edit(folder, "profile: laptop", "profile: smoke")
    return folder


def edit(folder, old, new):
    text = (folder / "params.yaml").read_text(encoding="utf-8")
    assert old in text
    (folder / "params.yaml").write_text(text.replace(old, new), encoding="utf-8")


def run(folder, *command, status=0):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "DVC_SITE_CACHE_DIR": str(folder / ".dvc/tmp/site")}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def repro(folder, *targets):
    copy(folder)
    run(folder, "git", "init")
    run(folder, "git", "config", "user.name", "test")
    run(folder, "git", "config", "user.email", "test@example.org")
    run(folder, "git", "add", ".")
    run(folder, "git", "commit", "-m", "Start")
    run(folder, "dvc", "repro", *targets)
    return folder


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(copy(tmp_path) / "notebooks")
    return tmp_path


class Seen(UserList):
    """A test's notes, which are no part of the work that is fingerprinted."""

    def __fingerprint__(self):
        return None


def test_a_stage_resumes_only_its_own_work(project):
    found = Seen()

    def make(folder):
        found.append([path.name for path in folder.iterdir()])
        (folder / "checkpoint").touch()
        if len(found) < 3:
            raise KeyboardInterrupt

    for old, new in (("test: 3", "test: 4"), ("test: 4", "test: 3")):
        with pytest.raises(KeyboardInterrupt):
            Stage("data").run(make)
        edit(project, old, new)
    out = Stage("data").run(make)
    assert found == [[], [], ["checkpoint"]]

    Stage("data").run(make)
    assert len(found) == 3
    (out / "checkpoint").write_text("spoilt")
    Stage("data").run(make)
    assert found[3:] == [[]]


def test_a_stage_is_done_again_for_an_edit_that_bears_on_it_and_for_no_other(project, monkeypatch):
    def run(cell):
        names = {"__name__": "__main__", "runs": runs}
        exec(cell, names)
        Stage("data").run(names["make"])
        return len(runs)

    runs = Seen()
    cell = "count = 1\ndef make(folder): runs.append(count)"
    assert run(cell) == run(cell + "\ntitle = 'another plot'") == 1
    monkeypatch.setattr(areas, "TRACKING", areas.TRACKING + 1)
    assert run(cell) == 1
    monkeypatch.setattr(areas, "DATA", areas.DATA + 1)
    assert run(cell) == 2
    assert run(cell.replace("count = 1", "count = 2")) == 3


def test_a_stage_s_seconds_are_the_sum_of_its_parts(project, monkeypatch):
    clock = iter([0, 5, 100, 107])
    monkeypatch.setattr("rcot.pipeline.stage.time", SimpleNamespace(perf_counter=clock.__next__))
    for _ in range(2):  # the second time, both parts are only found
        stage = Stage("data")
        for part in ("first", "second", "first"):
            stage.run(print, part)
        made = json.loads((project / "reports/smoke/provenance/data.json").read_text())
        assert (made["seconds"], made["parts"]) == (12, {"first": 5, "second": 7})


def test_a_file_that_was_added_to_a_result_outlives_it(project):
    out = Stage("data").run(lambda folder: (folder / "result").write_text("old"))
    (out / "notes.txt").write_text("mine")
    Stage("data").run(lambda folder: (folder / "result").write_text("new"))
    assert (out / "result").read_text() == "new"
    assert [path.read_text() for path in out.parent.glob("data.replaced-*/notes.txt")] == ["mine"]


def edit_notebook(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def use_own_data(project):
    """The profile trains and tests on a `custom` dataset, whose train split has a test video."""
    root = project / "data/lab"
    write_example_dataset(root, {"train": 2, "val": 1, "test": 1})
    for folder in ("videos", "masks"):
        (source,) = (root / folder).glob("test-000*")
        copy_ = shutil.copytree if source.is_dir() else shutil.copy
        copy_(source, source.with_name(source.name.replace("test-000", "renamed")))
    row = (root / "test.csv").read_text().splitlines()[1]
    with (root / "train.csv").open("a") as table:
        table.write(row.replace("test-000", "renamed") + "\n")
    fields = read_yaml(project / "params.yaml")
    own = fields["smoke"]
    own["data"] = {
        split: [{"dataset": "custom", "root": "data/lab", "split": split}]
        for split in ("train", "val", "test")
    }
    own["base"] = {"model": "other"}
    own["cot"] = {"teacher": "masks", "expressions": None}
    (project / "params.yaml").write_text(json.dumps(fields))
    return root


def test_a_stage_does_not_train_on_a_held_out_video_and_says_so(project):
    use_own_data(project)
    stage = Stage("data")
    assert {e.clip for e in stage.split("train")} == {"train-000", "train-001"}
    stage.run(print)
    (cause,) = stage.provenance["left_out"]["train"]
    assert "renamed" in cause and cause.endswith("is test-000 of test")


def test_dvc_is_told_of_exactly_the_stages_that_an_edit_bears_on(project, monkeypatch):
    def changed():
        assert main(["sources"]) == 0
        now = {p.stem.split("_")[0]: p.read_text() for p in project.glob("runs/sources/*")}
        assert "unreadable" not in "".join(now.values())
        stages = {name for name, text in now.items() if text != listed.get(name)}
        listed.update(now)
        return stages

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    root = use_own_data(project)
    listed = {}
    changed()
    notebook = project / "notebooks/16_combined.ipynb"
    edit_notebook(notebook, '"# ', '"# On ')
    edit_notebook(notebook, "def summary(attempt):", "def summary(attempt):  # a note")
    assert changed() == set()
    edit_notebook(notebook, "return right * accuracy", "return 2 * right * accuracy")
    assert changed() == {"16"}
    with (root / "masks/train-000/annotations.xml").open("a") as export:
        export.write("\n")
    assert changed() == {"01", "03", "04", "05", "06", "08", "09", "15"}
    with (root / "masks/test-000/annotations.xml").open("a") as export:
        export.write("\n")
    assert changed() == {"01", "06", "07", "08", "09", "10", "15"}


def test_a_module_that_dvc_does_not_watch_is_named(project, monkeypatch, capsys):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    (project / "outer.py").write_text("def reward():\n    import inner")
    (project / "inner.py").write_text("LIMIT = 1")
    edit_notebook(project / "notebooks/14_sdrl.ipynb", "import inspect", "import inspect, outer")
    assert main(["sources"]) == 2
    assert "a change to inner.py, outer.py; add each to the deps" in capsys.readouterr().err
    before = your_modules(["outer"])
    (project / "inner.py").write_text('"""A docstring."""\nLIMIT  =  1  # and a comment')
    assert your_modules(["outer"]) == before
    (project / "inner.py").write_text("LIMIT = 2")
    assert your_modules(["outer"]) != before


def edit_what_decides_nothing(project):
    """A docstring, a page's template and the command line."""
    for name, old, new in (
        ("train/grpo.py", '"""', '"""Edited. '),
        ("render/web/page.html.jinja", "\n", "\n<!-- edited -->\n"),
        ("cli/arguments.py", "\ndef ", "\nEDITED = True\n\n\ndef "),
    ):
        path = project / "rcot" / name
        text = path.read_text("utf-8")
        assert old in text
        path.write_text(text.replace(old, new, 1), "utf-8")


EXPERIMENT = """
import rcot
from rcot.data.shapes.dataset import read_shapes
from pathlib import Path
from rcot.recipes import RCOT_SEG

def brief(attempt):
    DOCSTRING
    return len(attempt.reply) < 100

def nothing(run):
    return rcot.Masks(run.episode.video)

train, val = (read_shapes(Path(WORLD), split) for split in ("train", "val"))
model = rcot.Model.grpo(RCOT_SEG.with_reward(brief), train[:1], "nano", steps=1, batch_size=1)
rcot.run_variants("runs/mine", {"mine": model}, val[:1], method=nothing, tracker=TRACKER)
print(rcot.__file__)
"""


@pytest.mark.slow
def test_an_edit_to_a_docstring_a_page_or_the_command_line_retrains_nothing(
    project, world, tiny_sam2
):
    def experiment(docstring):
        values = {"DOCSTRING": docstring, "WORLD": str(world), "TRACKER": tiny_sam2}
        script = EXPERIMENT
        for name, value in values.items():
            script = script.replace(name, repr(value))
        assert str(project / "rcot") in run(project, sys.executable, "-c", script)
        made = [*project.glob("runs/mine/*/*.safetensors"), *project.glob("runs/mine/**/*.jsonl")]
        return {path: path.stat().st_mtime_ns for path in made}

    before = experiment("Is it short?")
    edit_what_decides_nothing(project)
    assert len(before) == 3  # the weights, the saved rollouts and the scored rows
    assert experiment("Whether it is short.") == before


def test_sft_is_not_trained_again_for_a_reward_or_for_an_area_that_it_does_not_use(
    taught, smoke, nano, tiny_sam2, monkeypatch
):
    sft = Model(RCOT_SEG, smoke.sft, keep(taught), nano, smoke.view)
    grpo = sft.but(settings=smoke.grpo, data=[task for task, _ in taught])
    by_masks = smoke.grpo.but(masks={"model": tiny_sam2, "quality": "draft"})
    models = [sft, grpo, grpo.but(recipe=from_settings(by_masks))]
    rewarded = RCOT_SEG.with_reward(lambda attempt: 1, name="one")
    assert sft.but(recipe=rewarded).key() == sft.key()
    assert grpo.but(recipe=rewarded).key() != grpo.key()
    for area, expected in {
        "DATA": [True, True, True],
        "TRAINING": [True, True, True],
        "TRACKING": [False, False, True],
        "SCORING": [False, False, False],
    }.items():
        before = [model.key() for model in models]
        monkeypatch.setattr(areas, area, getattr(areas, area) + 1)
        assert [m.key() != key for m, key in zip(models, before, strict=True)] == expected


def test_a_dataset_s_weight_counts_among_questions_too(project):
    source = "dataset: shapes-qa, root: q, split"
    mix = f"[{{{source}: train, weight: 3}}, {{{source}: val, name: b}}]"
    write_questions(project / "q", {"train": 1, "val": 1}, 0)
    edit(project, "data: {train: 3, val: 1, test: 2}", f"data: {{train: {mix}, val: 1, test: 2}}")
    stage = Stage("data")
    model = stage.model(
        SDRL, stage.params.sdrl.grpo.but(steps=40), questions := stage.questions("train")
    )
    tasks = [SDRL.task(question, 3) for question in questions]
    order = shuffled(tasks, model.settings, 0, model.mix)
    assert Counter(questions[n].dataset for n in order) == {"shapes-qa": 30, "b": 10}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("test: 3,", "test: [{dataset: reason, root: x, split: val}],", "unknown dataset 'reason'"),
        ("test: 2}", "test: [{dataset: nextqa, root: x, split: val}]}", "unknown dataset 'nextqa'"),
        (
            "    rollouts: 4",
            "    trl: {los_type: dapo}\n    rollouts: 4",
            "grpo: .* is it loss_type",
        ),
    ],
)
def test_a_wrong_name_stops_the_first_stage(project, old, new, cause):
    edit(project, old, new)
    if "reason" in new:
        edit(project, "    model: nano", "    model: other")
    with pytest.raises(InputError, match=cause):
        Stage("data")


def test_a_stage_that_fails_keeps_the_earlier_result(project):
    out = Stage("data").run(lambda folder: (folder / "result").write_text("old"))
    edit(project, "test: 3", "test: 4")
    with pytest.raises(ZeroDivisionError):
        Stage("data").run(lambda folder: 1 / 0)
    assert (out / "result").read_text() == "old"


def test_a_stage_stopped_while_its_result_is_swapped_in_is_not_done_again(project, monkeypatch):
    made = Seen()

    def make(folder):
        made.append(1)
        (folder / "result").write_text(str(len(made)))

    Stage("data").run(make)
    edit(project, "test: 3", "test: 4")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Path, "rename", lambda *_: 1 / 0)
        Stage("data").run(make)
    assert (Stage("data").run(make) / "result").read_text() == "2"


@pytest.mark.slow
@pytest.mark.parametrize(
    "work",
    [
        "with workers(2) as finish: finish([functools.partial(stay, folder=folder)], '')",
        "in_processes(2, stay, folder=folder)",
    ],
)
def test_no_worker_outlives_a_killed_run(tmp_path, work):
    (tmp_path / "staying.py").write_text(
        "import os, time\n"
        "def stay(folder: str):\n"
        "    open(f'{folder}/{os.getpid()}.pid', 'w').close()\n"
        "    time.sleep(600)\n"
    )
    imports = "from rcot.runtime.processes import in_processes, workers"
    script = f"{imports}; import functools; from staying import stay; folder = '.'\n{work}"
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as parent:
        while not (started := list(tmp_path.glob("*.pid"))):
            assert parent.poll() is None
            time.sleep(0.2)
        worker = psutil.Process(int(started[0].stem))
        parent.kill()
    with contextlib.suppress(psutil.NoSuchProcess):
        for _ in range(600):
            if worker.status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.2)
        worker.kill()
        pytest.fail("the worker is still there")


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_disk_names_the_notebook_being_saved(project):
    (draft := project / "runs/smoke/01_data_prep.ipynb").parent.mkdir(parents=True)
    draft.symlink_to("/dev/full")
    said = run(project, "python", "-m", "rcot.pipeline", "data", "smoke", status=2)
    assert f"rcot: cannot write to {draft}: No space left on device" in said


def test_a_stage_does_not_run_twice_at_once(project):
    with pytest.raises(InputError, match="already running"):
        Stage("data").run(lambda _: Stage("data").run(print))


def test_a_missing_input_names_the_command_that_makes_it(project):
    with pytest.raises(InputError, match="runs/smoke/data/shapes is missing; run `dvc repro data`"):
        Stage("cot")
    with pytest.raises(InputError, match="run `dvc repro base cot`"):
        Stage("sft")
    with pytest.raises(InputError, match="runs/smoke/grpo is missing; run `dvc repro grpo`"):
        Stage("eval")


def write_notebook(path, *sources):
    cells = [*map(nbformat.v4.new_code_cell, sources)]
    cells[0].metadata.tags = ["parameters"]
    cells.append(nbformat.v4.new_markdown_cell("[A page](../docs/usage.md)"))
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), path)


def test_a_lesson_makes_the_inputs_that_it_lacks_and_keeps_the_committed_models(project):
    (project / "reports").mkdir()
    shutil.copytree(ROOT / "reports/checkpoints", project / "reports/checkpoints")
    make = "Stage({!r}, profile).run(lambda folder: (folder / 'shapes').mkdir())"
    for stage, name in (("data", "01_data_prep"), ("cot", "03_cot_generation")):
        cells = ("profile = None", "from rcot.pipeline import Stage", make.format(stage))
        write_notebook(project / f"notebooks/{name}.ipynb", *cells)
    out = Stage("sft", "lesson").run(lambda folder: (folder / "model.safetensors").touch())
    runs = project / "runs/lesson"
    assert (runs / "data/shapes").is_dir() and (runs / "cot").is_dir() and out != runs / "sft"
    committed = (ROOT / "reports/checkpoints/sft/model.safetensors").read_bytes()
    assert (runs / "sft/model.safetensors").read_bytes() == committed


@pytest.mark.slow
def test_the_notebooks_that_are_no_stage_join_the_report(project):
    for name in ("00_quickstart", "19_your_own_data", "20_your_own_reward", "21_your_own_tool"):
        (project / f"notebooks/{name}.ipynb").unlink()
    write_notebook(project / "notebooks/20_mine.ipynb", "import os", "os.getcwd()")
    run(project, "python", "-m", "rcot.pipeline", "extras")
    assert 'href="20_mine.html"' in (project / "reports/smoke/index.html").read_text("utf-8")
    _, folder, link = nbformat.read(project / "reports/smoke/20_mine.ipynb", 4).cells
    assert folder.outputs[0].data["text/plain"] == "'notebooks'"
    assert link.source == "[A page](../../docs/usage.md)"


def test_a_stage_of_one_s_own_needs_no_notebook(project):
    with (project / "dvc.yaml").open("a") as file:
        file.write('  mine: {foreach: ["${profile}"], do: {cmd: "echo ${item}"}}\n')
    assert tuple(Stage("data").notebooks) == STAGES


def test_paths_are_scrubbed_from_text_and_not_from_pictures(project):
    stage, picture = Stage("data"), "A" * 200 + "/app/" + "B" * 200
    stage.root = Path("/app")
    assert stage.scrub(f'"/app/runs", "{picture}"') == f'"runs", "{picture}"'


@pytest.mark.slow
def test_the_paper_profile_says_all_that_it_lacks_before_any_work(project, monkeypatch):
    edit(project, "profile: smoke", "profile: paper")
    edit(project, "disk_gb: 700", "disk_gb: 4000000")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    log = run(project, sys.executable, "-m", "rcot.pipeline", "sft", "paper", status=2)
    for lack in ("data.train, revos: data/ReVOS", "data.test, reasonvos", "8 GPUs", "4000000 GB"):
        assert lack in log
    assert "Traceback" not in log and not (project / "runs").exists()


def test_the_check_warns_of_a_later_stage_s_missing_teacher_and_data(project, server, capsys):
    server.models = ["one", "two"]  # so the URL alone names no model
    edit(project, "describer: templates", f"describer: {server.url}")
    edit(project, "captioned: 2", "captioned: [{dataset: youcook2, root: gone, split: train}]")
    assert main([]) == 0
    warned = capsys.readouterr().err
    assert "videorft.describer" in warned and "video_thinker.captioned" in warned


@pytest.mark.slow
def test_real_layouts_through_the_notebooks(project, tiny_qwen, tiny_sam2):
    def source(dataset, split, **more):
        if not (project / dataset).exists():
            MAKERS[dataset](project / dataset)
        return {"dataset": dataset, "root": dataset, "split": split, **more}

    own = read_yaml(project / "params.yaml")["smoke"]
    own["data"] = {
        "train": [source("mevis", "train", limit=4, weight=2), source("custom", "train")],
        "val": [source("mevis", "valid_u", limit=2)],
        "test": [source("revos", "valid", limit=7), source("ref-youtube-vos", "valid")],
    }
    (project / "mevis/train/JPEGImages/t1/00010.jpg").write_bytes(b"cut off")
    tracker = {"model": tiny_sam2, "quality": "exact"}
    own["base"] = {"model": tiny_qwen}
    for section, values in {
        "view": {"max_new_tokens": 8},
        "cot": {"teacher": "masks", "expressions": None, "errors": 0},
        "sft": {"steps": 2, "lora_rank": 4},
        "grpo": {"masks": tracker},
        "eval": {"tracker": tracker},
    }.items():
        own[section] |= values
    (project / "params.yaml").write_text(
        json.dumps({"profile": "own", "videos": "notebooks/videos", "own": own})
    )
    for stage in ("data", "base", "cot", "sft", "grpo", "eval"):
        run(project, sys.executable, "-m", "rcot.pipeline", stage, "own")

    def report(name):
        return json.loads((project / f"reports/own/{name}.json").read_text())

    assert report("data")["faults"]["mevis train"] == report("cot")["skipped"] == 2
    scores = report("benchmarks")["benchmarks"]
    assert [scores[name]["count"] for name in ("revos", "ref-youtube-vos")] == [7, 2]
    assert "val/box_iou" in report("grpo") and "Not run yet: episodes, ablations" in (
        project / "reports/own/index.html"
    ).read_text("utf-8")


@pytest.mark.slow
def test_a_profile_without_the_optional_sections_skips_their_stages(project):
    fields = read_yaml(project / "params.yaml")
    own = {
        key: value
        for key, value in fields["smoke"].items()
        if key not in (*STAGES[len(CORE) :], "qa")
    }
    (project / "params.yaml").write_text(json.dumps(fields | {"smoke": own}))
    for name in ("data/shapes", "base", "cot", "sft", "grpo"):
        (project / "runs/smoke" / name).mkdir(parents=True)
    run(project, "dvc", "config", "core.no_scm", "true")
    log = run(project, "dvc", "repro", "--single-item", "sources", *STAGES[len(CORE) :])
    assert log.count("Skipped: the profile smoke has no") == len(STAGES[len(CORE) :])
    with pytest.raises(InputError, match="has no `sdrl` section"):
        Stage("sdrl")


@pytest.mark.slow
def test_a_named_model_skips_pretraining(project, tiny_qwen):
    edit(project, "    model: nano", f"    model: {tiny_qwen}")
    notebook = project / "notebooks/02_nano_base.ipynb"
    papermill.execute_notebook(
        notebook, project / "out.ipynb", {"profile": None}, cwd=notebook.parent, progress_bar=False
    )
    assert [path.name for path in project.glob("runs/smoke/base/[!.]*")] == ["skipped.txt"]
    assert Stage("base").base == Stage("qa_base").qa_base == tiny_qwen


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return repro(tmp_path_factory.mktemp("a project"))


@pytest.mark.weights
class TestSmoke:
    def test_every_stage_reports(self, finished):
        reports, commit = (
            finished / "reports/smoke",
            run(finished, "git", "rev-parse", "HEAD").strip(),
        )
        for stage in STAGES:
            made = json.loads((reports / f"provenance/{stage}.json").read_text())
            assert (made["commit"], made["seed"]) == (commit, 0)
            assert made["settings"] and made["versions"]["trl"] and made["hardware"]["cores"]
        notebooks = [path.read_text(encoding="utf-8") for path in reports.glob("*.ipynb")]
        assert len(notebooks) == len(STAGES) and not any(str(finished) in n for n in notebooks)
        assert not any("widget-view" in notebook for notebook in notebooks)
        variants = json.loads((reports / "ablations.json").read_text())["variants"]
        evaluated = json.loads((reports / "eval.json").read_text())["JF"]
        assert variants["full"]["seeds"]["0"] == evaluated
        assert not (finished / "runs/smoke/ablations/full").exists()  # the grpo stage's is used
        assert variants["oracle"]["JF"] > 0.85
        named = "base sft full no_aks middle_frame answer_only separate_models no_hungarian oracle"
        results = Results(finished / "runs/smoke/ablations")
        for name in named.split():
            rows = [row["JF"] for seed in results.seeds(name) for row in results.rows(name, seed)]
            assert variants[name]["JF"] == pytest.approx(fmean(rows), abs=1e-4)
        assert {trace.keyframe for trace in results.traces("middle_frame")} - {None} == {6}
        assert not any(trace.rounds for trace in results.traces("no_aks"))
        report = json.loads((reports / "ablations.json").read_text())
        groups = ("subtle events", "one hop", "several hops")
        counts = [report["hops"][group]["full"]["count"] for group in groups]
        assert all(counts) and sum(counts) == variants["full"]["count"]
        small, usual = json.loads((reports / "cold_starts.json").read_text())["samples"].values()
        assert usual["full"] == json.loads((reports / "eval.json").read_text())["box_iou"]
        assert small["gain"] == pytest.approx(small["full"] - small["sft"], abs=2e-4)
        assert not any("think" in c.prompt for t in results.traces("answer_only") for c in t.calls)

    def test_looks_and_scans_are_compared_by_their_image_tokens(self, finished):
        variants = json.loads((finished / "reports/smoke/episodes.json").read_text())["variants"]
        assert list(variants) == ["full", "cost-0.1", "no_aks", "scan-6x56"]
        scans = [
            trace.calls[0].image_tokens
            for name in ("no_aks", "scan-6x56")
            for trace in Results(finished / "runs/smoke/episodes").traces(name)[:1]
        ]
        assert scans == [4 * 4, 6 * 4]  # a frame of 56 pixels is 2 x 2 tokens
        assert not (finished / "runs/smoke/ablations/no_aks").exists()  # that stage's is used

    def test_the_other_papers_report_their_rows(self, finished):
        def rows(name):
            return json.loads((finished / f"reports/smoke/{name}.json").read_text())["variants"]

        for recipe in RECIPES:
            own = rows(f"{recipe}_ablations")
            assert {"full", "base", "majority", "no_video"} < own.keys()
            results = Results(finished / "runs/smoke" / recipe)
            answered = [row for seed in (0, 1) for row in results.rows("full", seed)]
            right = [row["answer"] == row["true"] for row in answered]
            assert own["full"]["accuracy"] == pytest.approx(fmean(right), abs=1e-4)
            assert not any(call.frames for t in results.traces("no_video") for call in t.calls)
            assert rows("recipes")[recipe]["accuracy"] == own["full"]["accuracy"]
        for recipe in ("videorft", "video_thinker"):
            assert (
                rows("combined_ablations")[recipe]["accuracy"]
                == rows("recipes")[recipe]["accuracy"]
            )
        for recipe in ("videorft", "video_thinker", "combined"):
            assert {"sft", "true_traces"} < rows(f"{recipe}_ablations").keys()
        assert rows("agent_ablations")["rcot_seg_both"]["gain_of"] == "rcot_seg_both over rcot_seg"
        assert {"token_weights", "semantic_reward"} < rows("transfer_ablations").keys()

    def test_widgets_leave_their_pictures(self, finished):
        for name, count in {"05_grpo": 3, "07_eval": 3, "08_ablations": 1}.items():
            cells = nbformat.read(finished / f"reports/smoke/{name}.ipynb", 4).cells
            shown = [o.data for cell in cells for o in cell.get("outputs", ()) if "data" in o]
            views = [
                d
                for d in shown
                if d["text/plain"].endswith(("Viewer()", "Browser()", "Explorer()"))
            ]
            assert len(views) == count and all("image/png" in data for data in views)

    def test_the_index_page(self, finished, browser):
        reports, page = finished / "reports/smoke", browser.new_context(offline=True).new_page()
        page.goto((reports / "index.html").as_uri())
        score = json.loads((reports / "ablations.json").read_text())["variants"]["oracle"]["JF"]
        assert f"{score:.3f}" in page.get_by_role("row", name="oracle").inner_text()
        assert (
            page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth > 0)")
            == [True] * 4
        )
        links = [link.get_attribute("href") for link in page.locator("td a").all()]
        assert len(links) == len(STAGES) and all((reports / link).is_file() for link in links)
        assert all(link.endswith(".html") for link in links)
        assert "the gain is" in page.locator("li", has_text="Does GRPO add to SFT?").inner_text()
        page.get_by_role("link", name="Terms").click()
        assert page.locator(":target").inner_text() == "Terms"
        trace = page.frame_locator("iframe").first
        trace.get_by_role("tab", name="Scan").click()
        assert "Prompt: scan" in trace.get_by_role("tabpanel").inner_text()
        assert str(finished) not in page.content()

    def test_a_second_run_does_nothing(self, finished):
        assert "Running stage" not in run(finished, "dvc", "repro")

    def test_dvc_has_work_only_where_an_area_s_number_is_raised(self, finished, tmp_path):
        folder = shutil.copytree(finished, tmp_path / "copy")
        edit_what_decides_nothing(folder)
        assert "up to date" in run(folder, "dvc", "status")
        numbers = folder / "rcot/runtime/areas.py"
        numbers.write_text(numbers.read_text().replace("SCORING = ", "SCORING = 1"))
        waiting = {
            name.partition("@")[0] for name in json.loads(run(folder, "dvc", "status", "--json"))
        }
        assert waiting == {*STAGES} - {"data", "base", "cot", "sft", "grpo", "qa_base"}

    def test_the_same_seed_gives_the_same_metrics_and_weights(self, finished, tmp_path):
        repro(tmp_path, "grpo")
        for pattern in (
            "reports/smoke/*.json",
            "reports/smoke/plots/*.csv",
            "runs/**/*.safetensors",
        ):
            names = [path.relative_to(tmp_path) for path in tmp_path.glob(pattern)]
            assert names
            assert not [
                n for n in names if (finished / n).read_bytes() != (tmp_path / n).read_bytes()
            ]

    def test_metrics_plots_and_experiments(self, finished, tmp_path):
        folder = shutil.copytree(finished, tmp_path / "copy")
        assert "reports/smoke/eval.json" in run(folder, "dvc", "metrics", "show")
        run(folder, "dvc", "plots", "show")
        assert "plots/grpo.csv" in (folder / "dvc_plots/index.html").read_text(encoding="utf-8")
        log = run(folder, "dvc", "exp", "run", "-S", "smoke.eval.max_rounds=0", "eval")
        assert [stage for stage in STAGES if f"Running stage '{stage}@" in log] == ["eval"]
        assert json.loads((folder / "reports/smoke/eval.json").read_text())["rounds"] == 0

    def test_an_edited_cell_trains_again_only_if_the_training_uses_it(self, finished, tmp_path):
        folder = shutil.copytree(finished, tmp_path / "copy")
        path, weights = (
            folder / "notebooks/04_sft.ipynb",
            folder / "runs/smoke/sft/model.safetensors",
        )
        before = weights.read_bytes()
        for old, new in (
            ("Token accuracy", "Right tokens"),
            ("settings, samples)", "settings, samples[:9])"),
        ):
            assert weights.read_bytes() == before
            path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
            log = run(folder, "dvc", "repro", "sft")
            assert [stage for stage in STAGES if f"Running stage '{stage}@" in log] == ["sft"]
            assert ("runs/smoke/sft is up to date" in log) == (old == "Token accuracy")
        assert weights.read_bytes() != before

    def test_a_mistyped_key_stops_the_run_and_loses_nothing(self, finished, tmp_path):
        folder = shutil.copytree(finished, tmp_path / "copy")
        edit(folder, "    rollouts: 4", "    rolouts: 4")
        log = run(folder, "dvc", "repro", status=255)
        assert "smoke.grpo.rolouts: there is no such setting" in log and "Traceback" not in log
        assert (folder / "runs/smoke/grpo/model.safetensors").exists()
