"""Reason about when to look in a video, find the target, and track its mask."""

import importlib
import importlib.util
import os
import sys
from typing import TYPE_CHECKING, Any

from rcot.runtime import display

__version__ = "0.2.0"

if "HF_HUB_DISABLE_TELEMETRY" not in os.environ:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    # The hub reads that variable once, and may have been imported first. trl reports through it.
    if "huggingface_hub.constants" in sys.modules:
        vars(sys.modules["huggingface_hub.constants"])["HF_HUB_DISABLE_TELEMETRY"] = True
# torch's idle threads spin. When another job has a core, that makes a run many times slower.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")

# Each name is imported on first use, so that `import rcot` does not wait for torch.
_HOMES = {
    "Attempt": "train.task",
    "Benchmark": "eval.benchmark",
    "Box": "trace",
    "Episodes": "train.episodes",
    "FinishedEpisode": "train.episodes",
    "InputError": "runtime.errors",
    "MalformedReply": "policy.replies",
    "MaskBenchmark": "eval.masks",
    "Masks": "video.masks",
    "Model": "pipeline.model",
    "PolicyError": "runtime.errors",
    "QuestionBenchmark": "eval.questions",
    "Recipe": "recipes.base",
    "Result": "result",
    "ResultSet": "result",
    "Results": "pipeline.results",
    "Reward": "train.rubric",
    "Run": "loop",
    "Session": "session",
    "Target": "trace",
    "Task": "train.task",
    "Tool": "policy.tool",
    "Trace": "trace",
    "Variant": "pipeline.variants",
    "Video": "video",
    "ask": "inference",
    "check": "eval.checking",
    "compare": "eval.comparison",
    "default_session": "session",
    "encode_once": "tracking.reuse",
    "evaluate": "eval.evaluation",
    "export": "result.export",
    "finetune": "pipeline.finetuning",
    "load_policy": "policy",
    "register": "eval.registry",
    "run_variants": "pipeline.variants",
    "score": "eval.scoring",
    "segment": "inference",
    "track": "tracking",
}
__all__ = [*_HOMES, "metrics", "recipes"]

if TYPE_CHECKING:
    from rcot.eval.benchmark import Benchmark as Benchmark
    from rcot.eval.checking import check as check
    from rcot.eval.comparison import compare as compare
    from rcot.eval.evaluation import evaluate as evaluate
    from rcot.eval.masks import MaskBenchmark as MaskBenchmark
    from rcot.eval.questions import QuestionBenchmark as QuestionBenchmark
    from rcot.eval.registry import register as register
    from rcot.eval.scoring import score as score
    from rcot.inference import ask as ask
    from rcot.inference import segment as segment
    from rcot.loop import Run as Run
    from rcot.pipeline.finetuning import finetune as finetune
    from rcot.pipeline.model import Model as Model
    from rcot.pipeline.results import Results as Results
    from rcot.pipeline.variants import Variant as Variant
    from rcot.pipeline.variants import run_variants as run_variants
    from rcot.policy import load_policy as load_policy
    from rcot.policy.replies import MalformedReply as MalformedReply
    from rcot.policy.tool import Tool as Tool
    from rcot.recipes.base import Recipe as Recipe
    from rcot.result import Result as Result
    from rcot.result import ResultSet as ResultSet
    from rcot.result.export import export as export
    from rcot.runtime.errors import InputError as InputError
    from rcot.runtime.errors import PolicyError as PolicyError
    from rcot.session import Session as Session
    from rcot.session import default_session as default_session
    from rcot.trace import Box as Box
    from rcot.trace import Target as Target
    from rcot.trace import Trace as Trace
    from rcot.tracking import track as track
    from rcot.tracking.reuse import encode_once as encode_once
    from rcot.train.episodes import Episodes as Episodes
    from rcot.train.episodes import FinishedEpisode as FinishedEpisode
    from rcot.train.rubric import Reward as Reward
    from rcot.train.task import Attempt as Attempt
    from rcot.train.task import Task as Task
    from rcot.video import Video as Video
    from rcot.video.masks import Masks as Masks


def _show_trace(trace: Any) -> dict[str, Any]:
    from rcot.eval.display import bundle

    return bundle(trace)


display.show_trace = _show_trace


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"rcot.{_HOMES[name]}"), name)
    if name.isidentifier() and name[0] != "_" and importlib.util.find_spec(f"rcot.{name}"):
        return importlib.import_module(f"rcot.{name}")
    raise AttributeError(f"module 'rcot' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
