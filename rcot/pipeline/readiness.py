"""All that a profile lacks on this machine, found before any work starts."""

import importlib.util
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from rcot.data.faults import require_frames
from rcot.data.vqa.captioned import READERS, read_captioned
from rcot.eval.registry import BENCHMARKS, QUESTIONS
from rcot.pipeline.splits import read_source
from rcot.policy import load_vlm
from rcot.runtime.config import Profile, Rl, Section, Training
from rcot.runtime.errors import InputError
from rcot.runtime.options import PACKAGE, is_import

GB = 10**9


def require_ready(name: str, params: Profile, runs: Path, questions: bool = False) -> None:
    """Only a stage that is about `questions` needs their data, and it needs no other."""
    data = _questions(params) if questions else [*_data(params), *_names(params)]
    lacks = [*data, *_gpus(params), *_trl_options(params), *_packages(params), *_disk(params, runs)]
    if lacks:
        raise InputError(
            f"the profile {name} cannot run here:" + "".join(f"\n- {x}" for x in lacks)
        )


def later_lacks(params: Profile) -> list[str]:
    """What only the question-answering recipes need. They start days after the first stage."""
    return [*_questions(params), *_teachers(params)]


def _teachers(params: Profile) -> Iterator[str]:
    for name in ("videorft", "video_thinker"):
        section = getattr(params, name)
        for role, spec in section.models().items() if section else ():
            if re.search(r"https?://", spec):
                try:
                    load_vlm(spec)
                except InputError as error:
                    yield f"{name}.{role}: {error}"


def _data(params: Profile) -> Iterator[str]:
    scored = []
    for split, given in params.data.splits.items():
        for source in () if isinstance(given, int) else given:
            try:
                expressions = read_source(source, split)
                require_frames(expressions)
                if split == "test":
                    scored.append(expressions[0].has_truth)
            except InputError as error:
                yield f"data.{split}, {source.label}: {error}"
    all_read = not isinstance(params.data.test, int) and len(scored) == len(params.data.test)
    if all_read and not any(scored):
        yield "data.test: none of its datasets has masks, and the reports need one that does"


def _questions(params: Profile) -> Iterator[str]:
    for split, given in params.qa.data if params.qa else ():
        for source in () if isinstance(given, int) else given:
            try:
                questions = read_source(source, split, questions=True)
                QUESTIONS.require_data(questions)
                supervised = params.sdrl and params.sdrl.weights.cvk == "supervised"
                if split == "train" and supervised and not all(q.summary for q in questions):
                    raise InputError(
                        "it lacks the summaries that sdrl.weights.cvk: supervised needs"
                    )
            except InputError as error:
                yield f"qa.data.{split}, {source.label}: {error}"
    captioned = params.video_thinker.captioned if params.video_thinker else 0
    for source in () if isinstance(captioned, int) else captioned:
        try:
            read_captioned(source.dataset, source.root, source.split)
        except InputError as error:
            yield f"video_thinker.captioned, {source.label}: {error}"


def _names(params: Profile) -> Iterator[str]:
    """Those that only a later stage would come to."""
    captioned = params.video_thinker.captioned if params.video_thinker else 0
    for source in () if isinstance(captioned, int) else captioned:
        if source.dataset not in READERS:
            yield f"video_thinker.captioned: {source.dataset} is not one of {', '.join(READERS)}"
    for split, given in params.qa.data if params.qa else ():
        for source in () if isinstance(given, int) else given:
            if source.dataset not in BENCHMARKS and not is_import(source.dataset):
                yield f"qa.data.{split}: unknown dataset {source.dataset!r}"


def _trl_options(params: Profile) -> Iterator[str]:
    sections = [
        *params,
        *((f"{name}.{k}", v) for name, s in params if isinstance(s, Section) for k, v in s),
    ]
    for name, settings in sections:
        if isinstance(settings, Training) and settings.trl:
            from trl import GRPOConfig, SFTConfig

            from rcot.train.fitting import check_options

            try:
                check_options(GRPOConfig if isinstance(settings, Rl) else SFTConfig, settings.trl)
            except InputError as error:
                yield f"{name}: {error}"


def _gpus(params: Profile) -> Iterator[str]:
    compute = params.compute
    if not (compute.gpu_gb or compute.processes > 1):
        return
    import torch

    sizes = [
        torch.cuda.get_device_properties(i).total_memory for i in range(torch.cuda.device_count())
    ]
    least = min(sizes[: compute.processes], default=0) / GB
    if (compute.gpu_gb or sizes) and len(sizes) < compute.processes:
        yield f"compute.processes asks for {compute.processes} GPUs, and there are {len(sizes)}"
    elif sizes and least < compute.gpu_gb:
        yield f"compute.gpu_gb asks for {compute.gpu_gb} GB on each GPU, and one has {least:.0f}"


def _packages(params: Profile) -> Iterator[str]:
    trackers = filter(None, (params.eval.tracker, params.grpo.masks))
    needs = {
        "sam2": any(tracker.model.startswith(PACKAGE) for tracker in trackers),
        "deepspeed": params.compute.deepspeed,
        "vllm": params.compute.vllm,
    }
    for package, needed in needs.items():
        if needed and not importlib.util.find_spec(package):
            yield f"the package {package} is missing; `pip install '.[{package}]'`"


def _disk(params: Profile, runs: Path) -> Iterator[str]:
    """What the profile has already written counts as room."""
    wanted = params.compute.disk_gb * GB
    folder = next(folder for folder in (runs, *runs.parents) if folder.exists())
    free = shutil.disk_usage(folder).free
    if free < wanted:
        used = sum(file.stat().st_size for file in runs.rglob("*") if file.is_file())
        if free + used < wanted:
            yield f"compute.disk_gb asks for {wanted // GB} GB, and {folder} has {free // GB} free"
