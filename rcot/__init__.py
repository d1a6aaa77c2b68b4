"""Reason about when to look in a video, find the target, and track its mask."""

import importlib
import os
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from rcot import metrics, recipes
    from rcot.checking import check
    from rcot.errors import InputError, PolicyError
    from rcot.evaluation import evaluate
    from rcot.inference import Result, segment
    from rcot.policy import load_policy
    from rcot.qa.asking import ask
    from rcot.scoring import score
    from rcot.scoring.comparison import compare
    from rcot.trace import Box, Target, Trace
    from rcot.tracking import track
    from rcot.tracking.reuse import encode_once
    from rcot.video import Video

__all__ = [
    "Box",
    "InputError",
    "PolicyError",
    "Result",
    "Target",
    "Trace",
    "Video",
    "ask",
    "check",
    "compare",
    "encode_once",
    "evaluate",
    "load_policy",
    "metrics",
    "recipes",
    "score",
    "segment",
    "track",
]

# Each name is imported on first use, so that `import rcot` does not wait for torch.
_HOMES = {
    "checking": ("check",),
    "errors": ("InputError", "PolicyError"),
    "evaluation": ("evaluate",),
    "inference": ("Result", "segment"),
    "policy": ("load_policy",),
    "qa.asking": ("ask",),
    "scoring": ("score",),
    "scoring.comparison": ("compare",),
    "trace": ("Box", "Target", "Trace"),
    "tracking": ("track",),
    "tracking.reuse": ("encode_once",),
    "video": ("Video",),
}


def __getattr__(name: str) -> Any:
    if name in ("metrics", "recipes", "widgets"):
        return importlib.import_module(f"rcot.{name}")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"rcot.{module}"), name)
    raise AttributeError(f"module 'rcot' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
