"""The choices behind one run, with their defaults. Light to import: `rcot --help` reads them."""

import os
import pkgutil
import re
import sys
from dataclasses import dataclass
from typing import Any

from rcot.runtime.errors import InputError, first_line

ANSWER_TYPES = ("multiple choice", "numerical", "OCR", "free-form", "regression")
PROTOCOL = "expression"  # every benchmark's usual one: each example is scored by itself
COORDINATES = ("pixels", "thousandths")
PACKAGE = "sam2:"  # before a tracker's name: run it through Meta's package
EXPORTS = ("coco", "youtube-vis", "mot")
FRAMES = 12
TIMEOUT = 300.0  # seconds to wait for one reply from a served model


@dataclass(frozen=True)
class Quality:
    """What a `--quality` asks of SAM2."""

    size: int  # side of the model's input
    memories: int  # frames attended to, the keyframe included
    context: float | None = None  # look through a window so many times the target's size
    keyframe_size: int | None = None  # a first mask is made at this size: its faults would last
    # SAM2 may look at only one frame in so many, while the masks that flow carries from either
    # side overlap by this IoU.
    stride: int = 1
    agreement: float = 1.0
    cubic: bool = True  # how logits are enlarged; stock SAM2's linear way wears thin parts away
    guard: bool = True  # doubt a mask that follows a cut or a jump


QUALITIES = {
    "draft": Quality(size=192, memories=3, cubic=False, guard=False),  # for small, plain videos
    "fast": Quality(288, 3, context=1.5, keyframe_size=448, stride=4, agreement=0.65),
    "balanced": Quality(384, 3, context=1.5, keyframe_size=672, stride=3, agreement=0.88),
    "exact": Quality(size=1024, memories=7, cubic=False),  # stock SAM2, which is run as it is
}


@dataclass(frozen=True)
class RunOptions:
    method: str = "rcot-seg"  # the loop's name
    quality: str | None = None  # balanced on a CPU, exact on a GPU
    tracker: str = "facebook/sam2.1-hiera-tiny"
    frames: int | None = None  # as many as the policy was trained with, or else FRAMES
    max_rounds: int = 3
    presence: bool | None = None  # this and the next two: None is as the method has it
    anchors: int | None = None
    critic_rounds: int | None = None

    def __post_init__(self) -> None:
        check_choice("quality", self.quality, tuple(QUALITIES))
        for name, least in {"frames": 1, "max_rounds": 0, "anchors": 1, "critic_rounds": 0}.items():
            check_least(name, getattr(self, name), least)


def check_least(name: str, value: int | None, least: int) -> None:
    """None stands for the default."""
    if value is not None and value < least:
        raise InputError(f"{name} must be {least} or more, not {value}")


def check_choice(name: str, value: str | None, choices: tuple[str, ...]) -> None:
    """None stands for the default."""
    if value is not None and value not in choices:
        raise InputError(f"unknown {name} {value!r}; choose from {', '.join(choices)}")


def is_import(name: str) -> bool:
    """Whether the name has the form `module:attribute`."""
    return bool(re.fullmatch(r"[^\W\d][\w.]*:[^\W\d][\w.]*", name)) and not os.path.exists(name)


def import_named(name: str) -> Any:
    """What `module:attribute` names. The module may be in the current folder."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"cannot import {name}: {first_line(error)}") from error
