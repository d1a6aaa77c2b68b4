"""One stage of one profile: its settings, its inputs, and the folders that it writes."""

import csv
import hashlib
import io
import json
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from markupsafe import escape

from rcot.data.expression import Expression
from rcot.data.splits import read_split
from rcot.errors import InputError
from rcot.files import exclusive, read_json, write_json, write_text
from rcot.params import load_params, read_yaml
from rcot.pipeline.provenance import describe
from rcot.pipeline.readiness import require_ready
from rcot.settings import check_choice

FORMAT = 1


class Skipped(InputError):
    """The profile has no settings for the stage. `outs` are what DVC expects of it even so."""

    outs: list[Path]


class Stage:
    """`name` is a stage of dvc.yaml, which is looked for here and in the folders above.

    `key` is a hash of all that the stage depends on there, but for its notebook: settings, inputs
    and source. Work is resumed or reused only under the same key.
    """

    def __init__(self, name: str, profile: str | None = None) -> None:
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
        sections = [entry.removeprefix("${item}.") for entry in spec["params"]]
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
        require_ready(self.profile, self.params, self.runs, "qa.view" in sections)
        if missing := [dep for dep in deps if dep.is_relative_to(self.runs) and not dep.exists()]:
            remedy = self._remedy(stages, {dep.relative_to(self.runs).parts[0] for dep in missing})
            raise InputError(f"{missing[-1].relative_to(self.root)} is missing; {remedy}")
        inputs = digest(dep for dep in deps if dep != self.notebook)
        self.key = hashlib.sha256(json.dumps([self.settings, inputs]).encode()).hexdigest()[:12]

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

    def run(self, make: Callable[[Path], object]) -> Path:
        """Have `make` fill a folder, which then becomes `out`; unless `out` is up to date.

        After a stop, `make` is given the same folder again, with whatever it had saved there.
        """
        record = self.runs / "records" / f"{self.name}-{self.key}.json"
        work = self.runs / "unfinished" / f"{self.name}-{self.key}"
        refusal = f"the stage {self.name} is already running in {self.runs}"
        with exclusive(record.with_name(f".{self.name}.lock"), refusal):
            made = read_json(record, dict) if record.exists() else {}
            result = made.get("result") if made.get("format") == FORMAT else None
            if work.exists() and result == digest([work]):  # it was stopped while swapping
                self._swap(work)
            if result == digest([self.out]):
                print(f"{self.out.relative_to(self.root)} is up to date")
            else:
                made = {"format": FORMAT, **describe(self.root), "resumed": work.exists()}
                made |= {
                    "profile": self.profile,
                    "seed": self.params.seed,
                    "settings": self.settings,
                }
                work.mkdir(parents=True, exist_ok=True)
                started = time.perf_counter()
                make(work)
                made |= {"seconds": round(time.perf_counter() - started), "result": digest([work])}
                write_json(record, made)
                self._swap(work)
        self.provenance = made
        self.save(f"provenance/{self.name}.json", made)
        return self.out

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

    def _swap(self, work: Path) -> None:
        if self.out.exists():
            shutil.rmtree(self.out)
        work.rename(self.out)

    def _remedy(self, stages: Mapping[str, Any], missing: set[str]) -> str:
        """One command. DVC also runs what a stage depends on, so only the last ones are named."""
        missing = {name.replace("qa_data", "qa_base") for name in missing}  # one stage makes both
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


def digest(paths: Iterable[Path]) -> str:
    """A hash of the names and contents of these files, and of the files under these folders."""
    total = hashlib.sha256()
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            name = file.relative_to(path)
            if file.is_file() and not any(p[0] == "." or p == "__pycache__" for p in name.parts):
                with file.open("rb") as data:
                    total.update(
                        name.as_posix().encode() + hashlib.file_digest(data, "sha256").digest()
                    )
    return total.hexdigest()[:16]
