"""Programs written for version 0.1.0 keep working. Nothing else in rcot imports from here.

Each of that version's modules that has gone is looked up in the modules that took over its names.
The other files of this folder adapt the calls whose form has changed.
"""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "agent": "_compat.loops",
    "arguments": "cli.arguments",
    "checking": "eval.checking eval.sheets data.faults",
    "cot": "",
    "cot.curation": "recipes.curation",
    "cot.generate": "recipes.rcot_seg.traces",
    "cot.samples": "recipes.rcot_seg.samples",
    "cot.shares": "_compat.training",
    "cot.teachers": "recipes.rcot_seg.teachers",
    "cot.thinker": "recipes.video_thinker",
    "cot.videorft": "recipes.videorft",
    "data.qa": "_compat.scores data.vqa.captioned",
    "data.readers": "_compat.scores data.faults",
    "data.splits": "pipeline.splits",
    "data.targets": "video.targets",
    "decoding": "video.decoding",
    "device": "runtime.device",
    "encoding": "video.encoding",
    "errors": "runtime.errors",
    "evaluation": "eval.evaluation",
    "files": "runtime.io",
    "hub": "runtime.hub",
    "launch": "runtime.processes",
    "masks": "video.masks",
    "nano": "",
    "nano.answering": "train.nano.answering",
    "nano.lessons": "train.nano.lessons",
    "nano.model": "train.nano.model",
    "nano.pretrain": "train.nano.pretrain",
    "params": "runtime.config",
    "qa": "",
    "qa.asking": "inference",
    "render.display": "eval.display",
    "render.overlay": "video.overlay",
    "render.runs": "eval.runs",
    "rollouts": "render.group rewards",
    "scoring": "eval.scoring",
    "scoring.comparison": "eval.comparison",
    "scoring.predictions": "data.predictions",
    "scoring.rows": "eval.tables",
    "settings": "_compat.loops runtime.options",
    "study": "",
    "study.ablations": "_compat.jobs",
    "study.agent": "_compat.jobs",
    "study.benchmarks": "pipeline.test_sets",
    "study.jobs": "_compat.jobs",
    "study.measures": "_compat.scores eval.reasoning",
    "study.papers": "_compat.study",
    "study.questions": "_compat.study",
    "study.training": "_compat.training",
    "study.transfer": "_compat.jobs",
    "team": "runtime.distributed",
    "train.group": "_compat.training train.rollouts",
    "train.judge": "_compat.training",
    "train.student": "_compat.training",
    "weights": "train.token_weights",
}


class _Finder:
    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        moved = name.startswith("rcot.") and name.removeprefix("rcot.") in MOVED
        return ModuleSpec(name, self, is_package=True) if moved else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Moved(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """There is nothing to run until a name is asked for."""


class _Moved(ModuleType):
    def __getattr__(self, name: str) -> Any:
        old = self.__name__.removeprefix("rcot.")
        if f"{old}.{name}" in MOVED:
            return importlib.import_module(f"{self.__name__}.{name}")
        for home in MOVED[old].split() if not name.startswith("__") else ():
            if hasattr(module := importlib.import_module(f"rcot.{home}"), name):
                return getattr(module, name)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


def install() -> None:
    # First, or a folder that an upgrade left behind with only its __pycache__ would be found.
    sys.meta_path.insert(0, _Finder())
