"""Any set of questions, or of captioned videos, by its name."""

import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from rcot.data.qa import benchmarks, captioned
from rcot.data.qa.custom import read_custom_qa
from rcot.data.question import Clip, Question
from rcot.data.shapes.questions import read_shapes_qa
from rcot.errors import InputError
from rcot.settings import CAPTION_DATASETS, QA_DATASETS, check_choice

READERS: dict[str, Callable[[Path, str], list[Question]]] = {
    "video-r1": benchmarks.read_video_r1,
    "nextgqa": benchmarks.read_nextgqa,
    "tempcompass": benchmarks.read_tempcompass,
    "mmvu": benchmarks.read_mmvu,
    "video-holmes": benchmarks.read_video_holmes,
    "cg-bench": benchmarks.read_cg_bench,
    "vrbench": benchmarks.read_vrbench,
    "custom-qa": read_custom_qa,
    "shapes-qa": read_shapes_qa,
}


def read_questions(dataset: str, root: str | os.PathLike[str], split: str) -> list[Question]:
    """The split's questions. No video is read yet, and none need be there."""
    check_choice("dataset", dataset, QA_DATASETS)
    if not (questions := READERS[dataset](Path(root).expanduser(), split)):
        raise InputError(f"{root}: the split {split} of {dataset} has no questions")
    # An id names a file, and some file systems take two names that differ in case as one.
    ((id_, count),) = Counter(question.id.lower() for question in questions).most_common(1)
    if count > 1:
        raise InputError(f"{root}: {count} questions have the id {id_}")
    return questions


def read_captioned(dataset: str, root: str | os.PathLike[str], split: str) -> list[Clip]:
    check_choice("dataset", dataset, CAPTION_DATASETS)
    reader = captioned.read_activitynet if dataset == "activitynet" else captioned.read_youcook2
    if not (clips := reader(Path(root).expanduser(), split)):
        raise InputError(f"{root}: the split {split} of {dataset} has no videos")
    return clips
