"""The schema of params.yaml, where each setting is explained."""

import difflib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from rcot.errors import InputError
from rcot.settings import QUALITIES, check_choice


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("a number is needed")
    return value


Whole = Annotated[int, BeforeValidator(_not_a_flag), Field(ge=0)]
Count = Annotated[Whole, Field(ge=1)]
Real = Annotated[float, BeforeValidator(_not_a_flag), Field(ge=0, allow_inf_nan=False)]
Rate = Annotated[Real, Field(gt=0)]
Width = Annotated[Count, Field(multiple_of=32)]
Side = Annotated[Count, Field(ge=56, multiple_of=28)]
Name = Annotated[str, Field(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def but(self, **changes: Any) -> Self:
        """A checked copy with other values."""
        return self.model_validate(dict(self) | changes)


class Data(Section):
    train: Count
    val: Count
    test: Count


class View(Section):
    frames: Annotated[Count, Field(ge=2)]
    scan_side: Side
    keyframe_side: Side

    def codec_fields(self) -> dict[str, Any]:
        pixels = {"scan_pixels": self.scan_side**2, "keyframe_pixels": self.keyframe_side**2}
        return {"frames": self.frames, **pixels}


class Nano(Section):
    width: Width
    layers: Count
    vision_width: Width
    vision_layers: Count
    vision_steps: Count
    language_steps: Count
    scenes: Count
    learning_rate: Rate


class Base(Section):
    model: Name
    nano: Nano | None = None

    @model_validator(mode="after")
    def _has_sizes(self) -> Self:
        if self.model == "nano" and not self.nano:
            raise ValueError("model: nano needs a nano section")
        return self


class Cot(Section):
    teacher: Name
    expressions: Count | None


class Training(Section):
    steps: Count
    batch_size: Count
    accumulation: Count
    learning_rate: Rate
    optimizer: Literal["adamw", "muon"]
    lora_rank: Whole


class Tracker(Section):
    model: Name
    quality: str

    @model_validator(mode="after")
    def _known(self) -> Self:
        check_choice("quality", self.quality, tuple(QUALITIES))
        return self


class Grpo(Training):
    rollouts: Annotated[Count, Field(ge=2)]
    temperature: Rate
    kl: Real
    hungarian: bool
    masks: Tracker | None
    checks: Whole


class Eval(Section):
    tracker: Tracker
    max_rounds: Whole


class Ablations(Section):
    seeds: Count
    control_steps: Count
    max_rounds: tuple[Whole, ...]
    workers: Count


class Profile(Section):
    seed: Whole
    data: Data
    view: View
    base: Base
    cot: Cot
    sft: Training
    grpo: Grpo
    eval: Eval
    ablations: Ablations


def read_yaml(path: Path) -> Any:
    """As DVC reads it: YAML 1.2, in which 1e-5 is a number and a repeated key is an error."""
    try:
        return YAML(typ="safe", pure=True).load(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else path
        raise InputError(
            f"{where}: {getattr(error, 'problem', None) or 'not YAML text'}"
        ) from error


@dataclass(frozen=True)
class Params:
    name: str
    profile: Profile
    videos: str


def load_params(path: Path, name: str | None = None) -> Params:
    """The named profile, or the one that the file selects. Every profile in it is checked."""
    fields = read_yaml(path)
    for key in ("profile", "videos"):
        if not isinstance(fields, dict) or not isinstance(fields.get(key), str):
            raise InputError(f"{path}: there is no `{key}:` line with a name on it")
    chosen, videos = fields.pop("profile"), fields.pop("videos")
    profiles = {str(key): _check(path, str(key), value) for key, value in fields.items()}
    for wanted in (chosen, name or chosen):
        if wanted not in profiles:
            raise InputError(f"{path}: no profile {wanted!r}; choose from {', '.join(profiles)}")
    return Params(name or chosen, profiles[name or chosen], videos)


def _check(path: Path, name: str, fields: object) -> Profile:
    try:
        return Profile.model_validate(fields)
    except ValidationError as error:
        faults = error.errors()
        fault = next((f for f in faults if f["type"] == "extra_forbidden"), faults[0])
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            missing = [str(f["loc"][-1]) for f in faults if f["type"] == "missing"]
            close = difflib.get_close_matches(str(fault["loc"][-1]), missing, 1)
            cause = "there is no such setting" + (f"; is it {close[0]}?" if close else "")
        elif fault["type"] != "missing" and not isinstance(fault["input"], dict):
            cause += f", not {fault['input']!r}"
        raise InputError(f"{path}: {'.'.join(map(str, (name, *fault['loc'])))}: {cause}") from error
