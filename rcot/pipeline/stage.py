"""One stage of one profile: its settings, its inputs, and the folders that it writes."""

import csv
import io
import json
import logging
import os
import re
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from markupsafe import escape

from rcot.data.example import left_out_of, spread
from rcot.data.expression import Expression
from rcot.data.faults import usable
from rcot.data.question import Question, readable
from rcot.pipeline import lesson
from rcot.pipeline.done import make_once
from rcot.pipeline.model import Model
from rcot.pipeline.provenance import describe, in_all
from rcot.pipeline.readiness import require_ready
from rcot.pipeline.results import INDEX, Results
from rcot.pipeline.spec import PROFILE, find_root, read_specs, section_key
from rcot.pipeline.splits import labelled, read_split, sources
from rcot.pipeline.variants import run_variants
from rcot.recipes.base import Recipe
from rcot.runtime.config import Compute, Profile, Qa, Training, load_params
from rcot.runtime.errors import InputError, require
from rcot.runtime.fingerprint import digest, fingerprint
from rcot.runtime.io import exclusive, read_json, write_json, write_text
from rcot.runtime.options import check_choice
from rcot.runtime.progress import show_progress

PROVENANCE = ".provenance.json"  # in the folder of each part of a stage
log = logging.getLogger(__name__)


class Skipped(InputError):
    """The profile has no settings for the stage. `outs` are what DVC expects of it even so."""

    outs: list[Path]


class Stage:
    """A notebook's tie to dvc.yaml and params.yaml, which are here or in a folder above.

    Its `key` is a hash of the settings, inputs and areas of rcot that dvc.yaml lists for it.

    Args:
        name: A stage of dvc.yaml.
        profile: A profile of params.yaml. By default, the one that the file selects.

    >>> stage = Stage("sft", "lesson")
    >>> stage.run(stage.model(RCOT_SEG, stage.params.sft, samples).train)
    """

    def __init__(self, name: str, profile: str | None = None) -> None:
        require("train", "dvc", "papermill")
        self.name = name
        self.root = find_root()
        os.chdir(self.root)  # paths in params.yaml start here, wherever the notebook was opened
        params = load_params(self.root / "params.yaml", profile)
        self.profile = params.name
        self.params = params.profile
        self.videos = self.root / params.videos
        self.runs = self.root / "runs" / self.profile
        self.reports = self.root / "reports" / self.profile
        self.out = self.runs / name
        self.shapes = self.runs / "data" / "shapes"
        self._parts: dict[str, dict[str, Any]] = {}  # the provenance of each
        self._left_out: dict[str, list[str]] = {}  # by split

        self._specs = read_specs(self.root, self.params)
        check_choice("stage", name, tuple(self._specs))
        spec = self._specs[name]
        self.notebook = self.root / spec.notebook
        self.notebooks = {stage: each.notebook.name for stage, each in self._specs.items()}
        lacking = spec.lacking(self.params)
        if lacking:
            skipped = Skipped(f"the profile {self.profile} has no `{lacking[0]}` section")
            skipped.outs = [self._path(out) for out in spec.outs]
            raise skipped
        fields = self.params.model_dump(mode="json")
        self.settings = {key: reduce(getitem, key.split("."), fields) for key in spec.sections}

        about_questions = any(section.startswith("qa.") for section in spec.sections)
        require_ready(self.profile, self.params, self.runs, about_questions)
        show_progress()
        inputs = [self._path(dep) for dep in spec.deps]
        self._require_made([path for path in inputs if path.is_relative_to(self.runs)])
        sections = [section_key(self.params, section) for section in spec.sections]
        self.key = fingerprint([name, spec.areas, sections, digest(inputs)])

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
        expressions = read_split(self.params.data, name, self.shapes)
        self._left_out[name] = left_out_of(expressions)
        return expressions

    def questions(self, name: str) -> list[Question]:
        """As `split`, for the profile's `qa` section. `train` has only videos that can be read."""
        questions = read_split(self._qa.data, name, self.runs / "qa_data", questions=True)
        if name == "train":
            questions = readable(questions)
        self._left_out[f"qa.{name}"] = left_out_of(questions)
        return questions

    def roles(self, *specs: str) -> tuple[str, ...]:
        """The teachers that params.yaml names, in which `base` stands for `qa_base`."""
        return tuple(self.qa_base if spec == "base" else spec for spec in specs)

    def model(self, recipe: Recipe, settings: Training, data: Sequence[Any], **more: Any) -> Model:
        """A `Model` with the profile's base, view, seed, mix of datasets and hardware.

        A recipe that has no `prompts` of its own is about questions, and gets the `qa` section's.
        """
        about_questions = not recipe.prompts
        section: Profile | Qa = self._qa if about_questions else self.params
        datasets = sources(section.data, "train", self.shapes, about_questions)
        usual: dict[str, Any] = {
            "start": self.qa_base if about_questions else self.base,
            "view": section.view,
            "seed": self.params.seed,
            "compute": self.params.compute,
            "mix": {source.label: source.weight for source in datasets},
        }
        return Model(recipe, settings, data, **usual | more)

    def run(self, make: Callable[[Path], object], part: str = "") -> Path:
        """Have `make` fill a folder, which then becomes `out`, or the folder `part` within it.

        That is skipped if the folder was made under the same `key` and by the same code: `make`,
        and the functions and variables of your own that it uses. After a stop, `make` is given the
        same folder again, with whatever it had saved there.
        """
        from rcot.runtime.hub import no_bars

        def make_and_describe(folder: Path) -> None:
            made = self._describe() | {"resumed": any(folder.iterdir())}
            started = time.perf_counter()
            with no_bars():  # they are widgets, which a reopened notebook may fail to show
                make(folder)
            made["seconds"] = round(time.perf_counter() - started)
            write_json(folder / PROVENANCE, made)

        key = fingerprint([self.key, part, make], namespaces=(Stage, Profile, Compute))
        out = self.out / part
        with self._alone():
            if not make_once(out, key, make_and_describe, self.runs / "unfinished"):
                log.info(f"{out.relative_to(self.root)} is up to date")
        self._report(part or self.name, out)
        return out

    def run_variants(
        self, variants: Mapping[str, Any], test: Sequence[Any] | None = None, **more: Any
    ) -> Results:
        """`rcot.run_variants` in `out`, with the profile's options and test set by default."""
        params = self.params
        # A model is a stage's folder, or one of its variants'.
        trained = [*self.runs.glob("*/"), *self.runs.glob("*/[!.]*/")]
        options: dict[str, Any] = {
            "processes": params.ablations.workers,
            "reuse": sorted(path for path in trained if path.parent != self.out),
        }
        if test is None:
            test = self.test_sample(params.ablations.expressions)
        if test and isinstance(test[0], Question):
            options["frames"] = self._qa.test_frames or self._qa.view.frames
            options["batch"] = self._qa.test_batch
        else:
            options["frames"] = params.view.frames
            options["batch"] = params.eval.batch
            options["tracker"] = params.eval.tracker.model
            options["quality"] = params.eval.tracker.quality
            options["max_rounds"] = params.eval.max_rounds
        with self._alone():
            made = self._describe()
            started = time.perf_counter()
            results = run_variants(self.out, variants, test, **options | more)
            made["seconds"] = round(time.perf_counter() - started)
            # A call that only found the results keeps the provenance of the one that made them.
            record = self.out / ".variants"
            key = digest([self.out / INDEX])
            make_once(record, key, lambda folder: write_json(folder / PROVENANCE, made))
        self._report("variants", record)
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
        folder = self.reports / "traces"
        folder.mkdir(parents=True, exist_ok=True)
        pages = {folder / f"{n}.html": self.scrub(v.page) for n, v in enumerate(viewers, 1)}
        for path, page in pages.items():
            write_text(path, page)
        for path in folder.glob("*.html"):
            if path.stem.isdecimal() and path not in pages:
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

    def _path(self, entry: str) -> Path:
        """One of dvc.yaml's deps or outs."""
        if entry == "${videos}":
            return self.videos
        return self.root / entry.replace(PROFILE, self.profile)

    def _require_made(self, needed: Sequence[Path]) -> None:
        if self.params.stand_ins:
            self._prepare(self.params.stand_ins, needed)
        missing = [path for path in needed if not path.exists()]
        if missing:
            remedy = self._remedy({self._maker(path) for path in missing})
            raise InputError(f"{missing[-1].relative_to(self.root)} is missing; {remedy}")

    def _maker(self, path: Path) -> str:
        """The stage that writes this file or folder of runs/."""
        folder = path.relative_to(self.runs).parts[0]
        return "qa_base" if folder == "qa_data" else folder

    def _prepare(self, stand_ins: Mapping[str, str], needed: Sequence[Path]) -> None:
        log.info(
            f"This is the short `{self.profile}` run, from committed checkpoints and a little "
            "generated data.\nIts scores are mostly noise; `dvc repro` runs it at full size."
        )
        lesson.copy_stand_ins(stand_ins, self.runs)
        if self.name in stand_ins:  # so that later notebooks still get the stand-in
            self.out = self.runs / f"{self.name}_practice"
        for path in needed:
            maker = self._maker(path)
            reported = self.reports / "provenance" / f"{maker}.json"
            whole = path.exists() and (path.name in stand_ins or reported.exists())
            if not whole:
                lesson.run_quietly(self.notebook.with_name(self.notebooks[maker]), self.profile)

    def _alone(self) -> AbstractContextManager[None]:
        refusal = f"the stage {self.name} is already running in {self.runs}"
        return exclusive(self.runs / f".{self.name}.lock", refusal)

    def _describe(self) -> dict[str, Any]:
        about = {"profile": self.profile, "seed": self.params.seed, "settings": self.settings}
        return describe(self.root) | about

    def _report(self, part: str, folder: Path) -> None:
        self._parts[part] = read_json(folder / PROVENANCE, dict)
        self.provenance = in_all(self._parts)
        left_out = {split: causes for split, causes in self._left_out.items() if causes}
        if left_out:
            self.provenance["left_out"] = json.loads(self.scrub(json.dumps(left_out)))
        self.save(f"provenance/{self.name}.json", self.provenance)

    def _remedy(self, missing: set[str]) -> str:
        """One command. DVC also runs what a stage depends on, so only the last ones are named."""
        inputs = [self._path(dep) for name in missing for dep in self._specs[name].deps]
        implied = {self._maker(path) for path in inputs if path.is_relative_to(self.runs)}
        last = [name for name in self._specs if name in missing - implied]
        remedy = f"run `dvc repro {' '.join(last)}`"
        if load_params(self.root / "params.yaml").name != self.profile:
            return f"set `profile: {self.profile}` in params.yaml and {remedy}"
        return remedy
