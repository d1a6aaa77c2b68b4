"""A stage as dvc.yaml describes it, and what its settings name outside params.yaml."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from rcot.pipeline.splits import read_split
from rcot.recipes.video_thinker import captioned_clips
from rcot.runtime import areas
from rcot.runtime.config import Profile, Section, Source, read_yaml
from rcot.runtime.errors import InputError
from rcot.runtime.fingerprint import fingerprint
from rcot.runtime.options import is_import

PARAMS = "runs/params.json"  # every profile in full, for DVC to watch
AREAS = "rcot/runtime/areas.py"
SOURCES = Path("runs", "sources")  # a file for each stage's notebook: see sources.py
PROFILE = "${item}"


@dataclass(frozen=True)
class Spec:
    """One stage's entry. Its paths start at the project's root, and may hold `${item}`."""

    notebook: Path
    sections: list[str]  # of the profile, such as `data.train`
    areas: dict[str, int]
    deps: list[str]  # without the notebook and its file of sources
    outs: list[str]

    def lacking(self, params: Profile) -> list[str]:
        """The optional sections that it needs and the profile does not have."""
        names = [section.partition(".")[0] for section in self.sections]
        return [name for name in names if getattr(params, name) is None]


def find_root() -> Path:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "dvc.yaml").is_file():
            return folder
    raise InputError(f"there is no dvc.yaml in {Path.cwd()} or above it")


def read_specs(root: Path, params: Profile) -> dict[str, Spec]:
    """The stages that run a notebook, by name."""
    specs = {}
    for name, stage in read_yaml(root / "dvc.yaml")["stages"].items():
        entry = stage.get("do", {})
        deps = entry.get("deps", [])
        of_notebook = [dep for dep in deps if dep.endswith(".ipynb") or Path(dep).parent == SOURCES]
        if of_notebook:
            watched = _watched(name, entry)
            notebook = Path(of_notebook[0])
            if notebook.parent == SOURCES:
                notebook = Path("notebooks", f"{notebook.stem}.ipynb")
            specs[name] = Spec(
                notebook=notebook,
                sections=_sections(entry, watched, params),
                areas=_areas(name, watched),
                deps=[dep for dep in deps if dep not in of_notebook],
                outs=[out if isinstance(out, str) else min(out) for out in entry.get("outs", ())],
            )
    return specs


def setting(params: Profile, section: str) -> Any:
    """The value that a name such as `data.train` has."""
    return reduce(getattr, section.split("."), params)


def section_key(params: Profile, section: str) -> str:
    """A hash of these settings, with the content of the datasets and models that they name."""
    datasets: list[Any] = []
    all_data = {"data": params.data}
    if params.qa:
        all_data["qa.data"] = params.qa.data
    for name, data in all_data.items():
        for split in data.listed:
            if _lies_in(f"{name}.{split}", section):
                datasets.append(read_split(data, split, Path(), questions=name != "data"))
    captioned = params.video_thinker.captioned if params.video_thinker else 0
    if not isinstance(captioned, int) and _lies_in("video_thinker.captioned", section):
        datasets.append(captioned_clips(captioned, []))
    return fingerprint([setting(params, section), datasets])


def named_in(value: object) -> Iterator[str]:
    """The folders, readers and models that these settings name."""
    if isinstance(value, Source):
        yield value.root
        if is_import(value.dataset):
            yield value.dataset
    elif isinstance(value, Section):
        yield from value.models().values()
        for _, field in value:
            yield from named_in(field)
    elif isinstance(value, tuple):
        for item in value:
            yield from named_in(item)


def _lies_in(name: str, section: str) -> bool:
    return name == section or name.startswith(f"{section}.")


def _watched(stage: str, entry: Mapping[str, Any]) -> dict[str, list[str]]:
    """The stage's `params`, by file."""
    watched: dict[str, list[str]] = {}
    for each in entry.get("params", ()):
        if not isinstance(each, dict):
            raise InputError(f"dvc.yaml, {stage}: list {each} under `{PARAMS}:`, as the others do")
        watched |= each
    return watched


def _sections(entry: Mapping[str, Any], watched: Mapping[str, Any], params: Profile) -> list[str]:
    # DVC refuses to watch a section that is not there, so an optional one is named in `meta`.
    if "settings" in entry.get("meta", {}):
        return entry["meta"]["settings"]
    keys = watched.get(PARAMS, [])
    if PROFILE in keys:
        return [name for name, value in params if value is not None]
    return [key.removeprefix(f"{PROFILE}.") for key in keys]


def _areas(stage: str, watched: Mapping[str, Any]) -> dict[str, int]:
    """A stage that names none depends on them all."""
    numbers = {name: number for name, number in vars(areas).items() if name.isupper()}
    names = watched.get(AREAS) or list(numbers)
    for name in names:
        if name not in numbers:
            raise InputError(f"dvc.yaml, {stage}: no area {name}; choose from {', '.join(numbers)}")
    return {name: numbers[name] for name in names}
