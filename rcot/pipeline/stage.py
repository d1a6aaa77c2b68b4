"""One stage of one profile: its settings, its inputs, and the folders that it writes."""

import csv
import io
import json
import logging
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from markupsafe import escape

from rcot.data.example import spread
from rcot.data.expression import Expression
from rcot.data.faults import usable
from rcot.data.question import Question
from rcot.pipeline import lesson
from rcot.pipeline.model import Model
from rcot.pipeline.provenance import describe
from rcot.pipeline.readiness import require_ready
from rcot.pipeline.results import INDEX, Results
from rcot.pipeline.splits import labelled, read_split, sources
from rcot.pipeline.variants import run_variants
from rcot.recipes.base import Recipe
from rcot.runtime.config import Compute, Profile, Qa, Training, load_params, read_yaml
from rcot.runtime.errors import InputError, require
from rcot.runtime.fingerprint import digest, fingerprint
from rcot.runtime.io import exclusive, read_json, write_json, write_text
from rcot.runtime.options import check_choice
from rcot.runtime.progress import show_progress

FORMAT = 1
PARAMS = "runs/params.json"  # every profile in full, for DVC to watch
SOURCES = Path(
    "runs", "sources"
)  # a file for each notebook, which changes with the code it imports
log = logging.getLogger(__name__)


class Skipped(InputError):
    """The profile has no settings for the stage. `outs` are what DVC expects of it even so."""

    outs: list[Path]


class Stage:
    """`name` is a stage of dvc.yaml, which is looked for here and in the folders above.

    `key` is a hash of the settings and inputs that it lists there.
    """

    def __init__(self, name: str, profile: str | None = None) -> None:
        require("train", "dvc", "papermill")
        self.name, self.root = name, find_root()
        os.chdir(self.root)  # paths in params.yaml start here, wherever the notebook was opened
        params = load_params(self.root / "params.yaml", profile)
        self.profile, self.params, self.videos = (
            params.name,
            params.profile,
            self.root / params.videos,
        )
        self.runs = self.root / "runs" / self.profile
        self.reports = self.root / "reports" / self.profile
        self.out, self.shapes = self.runs / name, self.runs / "data" / "shapes"

        stages = read_yaml(self.root / "dvc.yaml")["stages"]
        check_choice("stage", name, tuple(key for key in stages if "do" in stages[key]))
        spec = stages[name]["do"]
        fields = self.params.model_dump(mode="json")
        watched = (
            each[PARAMS] if isinstance(each, dict) else [each] for each in spec.get("params", ())
        )
        sections = [entry.removeprefix("${item}.") for entries in watched for entry in entries]
        if "${item}" in sections:
            sections = [key for key, value in fields.items() if value is not None]
        # DVC refuses to watch a section that is not there, so an optional one is named in `meta`.
        sections = spec.get("meta", {}).get("settings", sections)
        if absent := [key for key in (s.split(".")[0] for s in sections) if fields[key] is None]:
            skipped = Skipped(f"the profile {self.profile} has no `{absent[0]}` section")
            outs = (next(iter(out)).replace("${item}", self.profile) for out in spec["outs"])
            skipped.outs = [self.root / out for out in outs]
            raise skipped
        self.settings = {key: reduce(getitem, key.split("."), fields) for key in sections}
        names = (dep.replace("${item}", self.profile) for dep in spec["deps"])
        deps = [self.videos if dep == "${videos}" else self.root / dep for dep in names]
        self.notebook = next(dep for dep in deps if dep.suffix == ".ipynb")
        self.notebooks = {
            key: Path(dep).name
            for key, each in stages.items()
            for dep in each.get("do", {}).get("deps", ())
            if dep.endswith(".ipynb")
        }
        require_ready(
            self.profile, self.params, self.runs, any(key.startswith("qa.") for key in sections)
        )
        show_progress()
        needed = [dep for dep in deps if dep.is_relative_to(self.runs)]
        if self.params.stand_ins:
            self._prepare(self.params.stand_ins, needed)
        if missing := [dep for dep in needed if not dep.exists()]:
            remedy = self._remedy(stages, {dep.relative_to(self.runs).parts[0] for dep in missing})
            raise InputError(f"{missing[-1].relative_to(self.root)} is missing; {remedy}")
        inputs = (dep for dep in deps if dep != self.notebook and dep.parent != self.root / SOURCES)
        self.key = fingerprint([self.settings, digest(inputs)])

    @property
    def base(self) -> str:
        """The model that training starts from."""
        model = self.params.base.model
        return str(self.runs / "base") if model == "nano" else model

    @property
    def qa_base(self) -> str:
        """The model that the question-answering recipes start from."""
        model = self.params.qa_model
        return f"runs/{self.profile}/qa_base" if model == "nano" else model

    def split(self, name: str) -> list[Expression]:
        """The profile's `train`, `val` or `test` expressions, from whichever datasets it lists."""
        return read_split(self.params.data, name, self.shapes)

    def questions(self, name: str) -> list[Question]:
        """As `split`, for the profile's `qa` section."""
        return read_split(self._qa.data, name, self.runs / "qa_data", questions=True)

    def roles(self, *specs: str) -> tuple[str, ...]:
        """The teachers that params.yaml names, in which `base` stands for `qa_base`."""
        return tuple(self.qa_base if spec == "base" else spec for spec in specs)

    def model(self, recipe: Recipe, settings: Training, data: Sequence[Any], **more: Any) -> Model:
        """A `Model` with the profile's base, view, seed, mix of datasets and hardware.

        A recipe that has no `prompts` of its own is about questions, and gets the `qa` section's.
        """
        section: Profile | Qa = self.params if recipe.prompts else self._qa
        listed = sources(section.data, "train", self.shapes, section is not self.params)
        usual = {"start": self.base if recipe.prompts else self.qa_base, "view": section.view}
        usual |= {"seed": self.params.seed, "compute": self.params.compute}
        usual |= {"mix": {source.label: source.weight for source in listed}}
        return Model(recipe, settings, data, **usual | more)  # type: ignore[arg-type]

    def run(self, make: Callable[[Path], object], part: str = "") -> Path:
        """Have `make` fill a folder, which then becomes `out`, or the folder `part` within it.

        That is skipped if the folder was made under the same `key` and by the same code: `make`,
        the functions and variables of the notebook that it uses, and the modules that those import.
        After a stop, `make` is given the same folder again, with whatever it had saved there.
        """
        from rcot.runtime.hub import no_bars

        code = fingerprint([self.key, part, make], namespaces=(Stage, Profile, Compute))
        out, record = self.out / part, self.runs / "records" / f"{self.name}-{code}.json"
        work = self.runs / "unfinished" / f"{self.name}-{code}"
        with self._alone():
            made = read_json(record, dict) if record.exists() else {}
            result = made.get("result") if made.get("format") == FORMAT else None
            if work.exists() and result == digest([work]):  # it was stopped while swapping
                _swap(work, out)
            if result == digest([out]):
                log.info(f"{out.relative_to(self.root)} is up to date")
            else:
                made = self._describe() | {"resumed": work.exists()}
                work.mkdir(parents=True, exist_ok=True)
                started = time.perf_counter()
                with no_bars():  # they are widgets, which a reopened notebook may fail to show
                    make(work)
                made |= {"seconds": round(time.perf_counter() - started), "result": digest([work])}
                write_json(record, made)
                _swap(work, out)
        self._report(made)
        return out

    def run_variants(
        self, variants: Mapping[str, Any], test: Sequence[Any] | None = None, **more: Any
    ) -> Results:
        """`rcot.run_variants` in `out`, with the profile's options and test set by default."""
        params, options = self.params, dict[str, Any]()
        if test and isinstance(test[0], Question):
            options = {"frames": self._qa.test_frames or self._qa.view.frames}
            options["batch"] = self._qa.test_batch
        else:
            tracker = params.eval.tracker
            options = {
                "tracker": tracker.model,
                "quality": tracker.quality,
                "batch": params.eval.batch,
            }
            options |= {"max_rounds": params.eval.max_rounds, "frames": params.view.frames}
            test = self.test_sample(params.ablations.expressions) if test is None else test
        options |= {"processes": params.ablations.workers, "reuse": sorted(self.runs.glob("*/"))}
        with self._alone():
            made, started = self._describe(), time.perf_counter()
            results = run_variants(self.out, variants, test, **options | more)
            record = self.runs / "records" / f"{self.name}-{digest([self.out / INDEX])}.json"
            if not record.exists():
                write_json(record, made | {"seconds": round(time.perf_counter() - started)})
        self._report(read_json(record, dict))
        return results

    def test_sample(self, count: int | None) -> list[Expression]:
        """So many of the test expressions that have usable masks, spread evenly; None is all."""
        chosen = spread([e for e in self.split("test") if e.has_truth], count)
        return usable(list(map(labelled, chosen)))

    def save(self, name: str, figures: Mapping[str, Any]) -> None:
        """A JSON file among the reports."""
        write_json(self.reports / name, figures)

    def save_curves(self, rows: Sequence[Mapping[str, float]]) -> None:
        """A CSV file for `dvc plots`."""
        text = io.StringIO()
        writer = csv.DictWriter(
            text, list({k: 0 for row in rows for k in row}), lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows(rows)
        write_text(self.reports / "plots" / f"{self.name}.csv", text.getvalue())

    def save_figure(self, figure: Any) -> Any:
        (self.reports / "plots").mkdir(parents=True, exist_ok=True)
        figure.savefig(self.reports / "plots" / f"{self.name}.png", dpi=110)
        return figure

    def save_traces(self, viewers: Sequence[Any]) -> None:
        """These `Viewer`s' pages, for index.html."""
        (folder := self.reports / "traces").mkdir(parents=True, exist_ok=True)
        pages = {folder / f"{n}.html": self.scrub(v.page) for n, v in enumerate(viewers, 1)}
        for path, page in pages.items():
            write_text(path, page)
        for path in {*folder.glob("*.html")} - {*pages}:
            path.unlink()

    def scrub(self, text: str) -> str:
        """JSON or HTML without this machine's folders, because reports are shared."""
        for folder, short in ((Path(sys.prefix), "env/"), (self.root, "")):
            path = f"{folder}{os.sep}"
            for form in (json.dumps(path, ensure_ascii=False)[1:-1], str(escape(path))):
                # A short path can occur by chance in a picture's base64, which must stay whole.
                pieces = re.split(r"([A-Za-z0-9+/]{200,})", text)
                pieces[::2] = [piece.replace(form, short) for piece in pieces[::2]]
                text = "".join(pieces)
        return text

    @property
    def _qa(self) -> Qa:
        if not self.params.qa:
            raise InputError(f"the profile {self.profile} has no `qa` section")
        return self.params.qa

    def _prepare(self, stand_ins: Mapping[str, str], needed: Sequence[Path]) -> None:
        log.info(
            f"This is the short `{self.profile}` run, from committed checkpoints and a little "
            "generated data.\nIts scores are mostly noise; `dvc repro` runs it at full size."
        )
        lesson.copy_stand_ins(stand_ins, self.runs)
        if self.name in stand_ins:  # so that later notebooks still get the stand-in
            self.out = self.runs / f"{self.name}_practice"
        for path in needed:
            maker = _maker(path.relative_to(self.runs).parts[0])
            reported = self.reports / "provenance" / f"{maker}.json"
            whole = path.exists() and (path.name in stand_ins or reported.exists())
            if not whole:
                lesson.run_quietly(self.notebook.with_name(self.notebooks[maker]), self.profile)

    def _alone(self) -> AbstractContextManager[None]:
        refusal = f"the stage {self.name} is already running in {self.runs}"
        return exclusive(self.runs / "records" / f".{self.name}.lock", refusal)

    def _describe(self) -> dict[str, Any]:
        about = {"profile": self.profile, "seed": self.params.seed, "settings": self.settings}
        return {"format": FORMAT, **describe(self.root), **about}

    def _report(self, provenance: dict[str, Any]) -> None:
        self.provenance = provenance
        self.save(f"provenance/{self.name}.json", provenance)

    def _remedy(self, stages: Mapping[str, Any], missing: set[str]) -> str:
        """One command. DVC also runs what a stage depends on, so only the last ones are named."""
        missing = set(map(_maker, missing))
        needed = " ".join(dep for name in missing for dep in stages[name]["do"]["deps"]) + " "
        last = [
            name for name in stages if name in missing and not re.search(f"}}/{name}[/ ]", needed)
        ]
        selected = load_params(self.root / "params.yaml").name
        first = (
            "" if selected == self.profile else f"set `profile: {self.profile}` in params.yaml and "
        )
        return f"{first}run `dvc repro {' '.join(last)}`"


def find_root() -> Path:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "dvc.yaml").is_file():
            return folder
    raise InputError(f"there is no dvc.yaml in {Path.cwd()} or above it")


def _maker(folder: str) -> str:
    """The stage that writes this folder of runs/."""
    return "qa_base" if folder == "qa_data" else folder


def _swap(work: Path, out: Path) -> None:
    if out.exists():
        shutil.rmtree(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    work.rename(out)
