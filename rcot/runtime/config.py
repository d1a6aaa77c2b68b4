"""The schema of params.yaml, where each setting is explained."""

import difflib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    model_validator,
)
from ruamel.yaml import YAML, YAMLError

from rcot.runtime import areas
from rcot.runtime.errors import InputError
from rcot.runtime.options import PACKAGE, QUALITIES, RunOptions, check_choice


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("a number is needed")
    return value


Whole = Annotated[int, BeforeValidator(_not_a_flag), Field(ge=0)]
Count = Annotated[Whole, Field(ge=1)]
Signed = Annotated[float, BeforeValidator(_not_a_flag), Field(allow_inf_nan=False)]
Real = Annotated[Signed, Field(ge=0)]
Rate = Annotated[Real, Field(gt=0)]
Width = Annotated[Count, Field(multiple_of=32)]
Side = Annotated[Count, Field(ge=56, multiple_of=28)]
Name = Annotated[str, Field(min_length=1)]
# A policy: its name, or a mapping of its `model` and settings, which `load_policy` takes as JSON.
Spec = Annotated[Name, BeforeValidator(lambda v: json.dumps(v) if isinstance(v, dict) else v)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")
    MODELS: ClassVar[tuple[str, ...]] = ()  # the fields that name a model

    def but(self, **changes: Any) -> Self:
        """A checked copy with other values."""
        return self.model_validate(dict(self) | changes)

    def models(self) -> dict[str, str]:
        """The names of the models that these settings use, by field."""
        return {name: getattr(self, name) for name in self.MODELS}

    def __fingerprint__(self) -> object:
        from rcot.runtime.revisions import identify

        given = {name: value for name, value in self if value is not None}
        return given | {name: identify(model) for name, model in self.models().items()}


S = TypeVar("S", bound=Section)


class Source(Section):
    dataset: Name
    root: Name
    split: Name
    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$")] | None = None
    weight: Rate = 1.0
    limit: Count | None = None
    encoding: Name | None = None

    @property
    def label(self) -> str:
        return self.name or self.dataset


def _distinct(sources: tuple[Source, ...]) -> tuple[Source, ...]:
    if not sources or len({source.label for source in sources}) < len(sources):
        raise ValueError("list one dataset or more, with a `name` for any that is there twice")
    return sources


_FORMS = ("a count", "a list")  # pydantic puts these in a fault's place
Split = Annotated[
    Annotated[Count, Tag(_FORMS[0])]
    | Annotated[tuple[Source, ...], AfterValidator(_distinct), Tag(_FORMS[1])],
    Discriminator(lambda value: _FORMS[isinstance(value, list | tuple | dict)]),
]


class Data(Section):
    train: Split
    val: Split
    test: Split
    hops: bool = False
    subtle: bool = False

    @property
    def splits(self) -> dict[str, int | tuple[Source, ...]]:
        return {"train": self.train, "val": self.val, "test": self.test}

    @property
    def drawn(self) -> dict[str, int]:
        """The splits that the shapes world fills, and the videos in each."""
        return {split: given for split, given in self.splits.items() if isinstance(given, int)}

    @property
    def listed(self) -> list[str]:
        """The splits that datasets fill."""
        return [split for split in self.splits if split not in self.drawn]


class View(Section):
    frames: Annotated[Count, Field(ge=2)]
    scan_side: Side
    keyframe_side: Side
    max_new_tokens: Count | None = None
    prompts: dict[str, str] | None = None

    def codec_fields(self) -> dict[str, Any]:
        pixels = {"scan_pixels": self.scan_side**2, "keyframe_pixels": self.keyframe_side**2}
        more = self.model_dump(include={"max_new_tokens", "prompts"}, exclude_none=True)
        return {"frames": self.frames, **pixels, **more}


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
    MODELS = ("model",)
    model: Name
    nano: Nano | None = None

    @model_validator(mode="after")
    def _has_sizes(self) -> Self:
        if self.model == "nano" and not self.nano:
            raise ValueError("model: nano needs a nano section")
        return self


class QaBase(Section):
    MODELS = ("model",)
    model: Name
    steps: Count = 2500
    scenes: Count = 8
    learning_rate: Rate = 3e-3


class Cot(Section):
    MODELS = ("teacher",)
    teacher: Spec
    expressions: Count | None
    errors: Annotated[Real, Field(le=1)] = 0.0

    @model_validator(mode="after")
    def _can_err(self) -> Self:
        if self.errors and self.teacher != "templates":
            raise ValueError("only the templates can be made to err")
        return self


class Training(Section):
    steps: Count
    batch_size: Count
    accumulation: Count
    learning_rate: Rate
    optimizer: Literal["adamw", "muon"]
    lora_rank: Whole
    trl: dict[str, Any] = {}  # any more arguments of trl's SFTConfig or GRPOConfig

    @property
    def sequences(self) -> int:
        """The samples or rollouts in the whole run."""
        return self.steps * self.batch_size * self.accumulation * getattr(self, "rollouts", 1)


class Tracker(Section):
    MODELS = ("model",)
    model: Name
    quality: str

    @model_validator(mode="after")
    def _known(self) -> Self:
        check_choice("quality", self.quality, tuple(QUALITIES))
        if self.model.startswith(PACKAGE) and self.quality != "exact":
            raise ValueError("the sam2 package tracks only at exact quality")
        return self

    def __fingerprint__(self) -> object:
        return super().__fingerprint__(), areas.TRACKING


class Semantic(Section):
    MODELS = ("model",)
    model: Name = "google/siglip-so400m-patch14-384"
    scale: Rate = 2.0
    frames: Count = 16


class Weights(Section):
    cvk: Literal["off", "supervised", "self"] = "self"
    dvr: Literal["off", "static", "dynamic"] = "dynamic"
    dvr_by: Literal["entropy", "kl"] = "entropy"
    cvk_strength: Annotated[Real, Field(le=1)] = 0.5
    dvr_strength: Real = 0.7
    summary_scale: Real = 1.0
    think_scale: Real = 1.0
    bleu_share: Annotated[Real, Field(le=1)] = 0.3
    sbert: Name = "sentence-transformers/all-MiniLM-L6-v2"

    def models(self) -> dict[str, str]:
        return {"sbert": self.sbert} if self.cvk == "supervised" else {}


class Rl(Training):
    rollouts: Annotated[Count, Field(ge=2)]
    temperature: Rate
    kl: Real
    checks: Whole = 0
    rejection: bool = False


class EpisodeSettings(Section):
    rewards: dict[Literal["keyframe_iou", "j_and_f", "looks", "image_tokens"], Signed]
    step_rewards: bool = True
    failure: Signed = -1.0
    max_rounds: Whole = RunOptions.max_rounds
    tracker: Tracker | None = None

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        if "j_and_f" in self.rewards and not self.tracker:
            raise ValueError("the reward j_and_f needs a tracker, as under eval")
        if not self.rewards and not self.step_rewards:
            raise ValueError("name a reward, or keep step_rewards")
        return self


class Grpo(Rl):
    hungarian: bool
    masks: Tracker | None
    semantic: Semantic | None = None
    weights: Weights | None = None
    episodes: EpisodeSettings | None = None

    @model_validator(mode="after")
    def _weighs_single_steps(self) -> Self:
        if self.episodes and self.weights:
            raise ValueError("token weights compare replies to one prompt, so episodes have none")
        return self


class Eval(Section):
    tracker: Tracker
    max_rounds: Whole
    batch: Count = 1
    policy: dict[str, Any] = {}  # more settings of `load_policy`, for the test sets


class ColdStart(Section):
    expressions: Count
    steps: Count


class Ablations(Section):
    seeds: Count
    control_steps: Count
    max_rounds: tuple[Whole, ...]
    workers: Count
    expressions: Count | None = None
    rejection_rate: Rate | None = None
    cold_starts: tuple[ColdStart, ...] = ()
    episodes: Grpo | None = None
    look_costs: tuple[Real, ...] = ()
    look_steps: Count = 30
    scans: tuple[View, ...] = ()

    @model_validator(mode="after")
    def _has_episodes(self) -> Self:
        if self.episodes and not self.episodes.episodes:
            raise ValueError("episodes is a grpo section, which needs `episodes` of its own")
        if self.look_costs and not self.episodes:
            raise ValueError("look_costs are trained with the settings in `episodes`; add those")
        return self


class Agent(Section):
    anchors: Count
    expressions: Count | None = None


class Qa(Section):
    data: Data
    view: View
    base: QaBase
    taught: Count | None = None
    test_frames: Count | None = None
    test_batch: Count = 1

    @model_validator(mode="after")
    def _has_only_questions(self) -> Self:
        for name in ("hops", "subtle"):
            if getattr(self.data, name):
                raise ValueError(f"data.{name} is for segmentation, and questions have none")
        return self


class VideoRft(Section):
    MODELS = ("describer", "reasoner", "reviser")
    describer: Spec
    reasoner: Spec
    reviser: Spec
    sft: Training
    grpo: Rl
    semantic: Semantic


class VideoThinker(Section):
    MODELS = ("writer", "captioner", "verifier")
    captioned: Whole | tuple[Source, ...]
    writer: Spec
    captioner: Spec
    verifier: Spec
    retries: Whole
    min_frames: Whole
    sft: Training
    grpo: Rl
    frames: tuple[Count, ...]


class Sdrl(Section):
    grpo: Rl
    weights: Weights


class Transfer(Section):
    steps: Count
    semantic: Semantic
    weights: Weights
    expressions: Count | None = None


class Tracks(Section):
    MODELS = ("model",)
    model: Name
    sft: Training
    grpo: Rl
    familiar: Annotated[Real, Field(le=1)]
    val: Count
    test: Count


class Cues(Section):
    catalogue: Name
    train: Count
    test: Count
    scripts: Count
    epochs: Count
    looks: Count
    quality: Literal["draft", "fast", "balanced", "exact"]


class Compute(Section):
    processes: Count = 1
    deepspeed: bool = False
    checkpointing: bool | None = None
    vllm: bool = False
    gpu_gb: Whole = 0
    disk_gb: Whole = 0


ONE_PROCESS = Compute()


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
    compute: Compute = ONE_PROCESS
    agent: Agent | None = None
    qa: Qa | None = None
    videorft: VideoRft | None = None
    video_thinker: VideoThinker | None = None
    sdrl: Sdrl | None = None
    transfer: Transfer | None = None
    tracks: Tracks | None = None
    cues: Cues | None = None
    # By stage, a folder that later stages take in its place.
    stand_ins: dict[str, Name] | None = None

    @model_validator(mode="after")
    def _has_questions(self) -> Self:
        if not self.qa and (self.videorft or self.video_thinker or self.sdrl):
            raise ValueError("videorft, video_thinker and sdrl need a qa section")
        return self

    @property
    def qa_model(self) -> str:
        """`nano` goes on from `base`, so it stands for any other model that is named there."""
        return self.qa.base.model if self.qa and self.qa.base.model != "nano" else self.base.model

    @model_validator(mode="after")
    def _fits(self) -> Self:
        count = self.compute.processes
        rollouts = self.grpo.batch_size * self.grpo.rollouts
        if self.sft.batch_size % count or rollouts % count:
            raise ValueError(
                f"compute.processes ({count}) must divide sft.batch_size ({self.sft.batch_size}) "
                f"and grpo.batch_size x grpo.rollouts ({rollouts})"
            )
        if self.grpo.episodes and self.compute.vllm:
            raise ValueError("grpo.episodes cannot be sampled by vLLM; turn compute.vllm off")
        adamw = self.sft.optimizer == self.grpo.optimizer == "adamw"
        if self.compute.deepspeed and not (adamw and count > 1):
            raise ValueError("compute.deepspeed needs the adamw optimizer, and several processes")
        listed = (split for split in self.data.splits.values() if not isinstance(split, int))
        real = [each.label for split in listed for each in split if each.dataset != "shapes"]
        if real:
            if self.base.model == "nano":
                raise ValueError(f"the nano model knows only the shapes world, not {real[0]}")
            if self.cot.teacher == "templates" and "train" not in self.data.drawn:
                raise ValueError("cot.teacher: templates need an event log; use masks, or a VLM")
        return self


def read_yaml(path: Path) -> Any:
    """As DVC reads it: YAML 1.2, in which 1e-5 is a number and a repeated key is an error."""
    try:
        return YAML(typ="safe", pure=True).load(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (YAMLError, RecursionError) as error:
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
    written: dict[str, Any] = field(default_factory=dict)  # every profile, with what it extends


def load_params(path: Path, name: str | None = None) -> Params:
    """The named profile, or the one that the file selects. Every profile in it is checked.

    Args:
        path: A params.yaml, such as the one in a clone.
        name: The profile to take, in place of the one on the file's `profile:` line.

    >>> load_params(Path("params.yaml"), "laptop").profile.grpo.steps
    """
    fields = read_yaml(path)
    for key in ("profile", "videos"):
        if not isinstance(fields, dict) or not isinstance(fields.get(key), str):
            raise InputError(f"{path}: there is no `{key}:` line with a name on it")
    chosen, videos = fields.pop("profile"), fields.pop("videos")
    fields = {str(key): value for key, value in fields.items()}
    written = {key: _extended(path, fields, [key]) for key in fields}
    profiles = {key: checked(Profile, value, f"{path}: {key}") for key, value in written.items()}
    for wanted in (chosen, name or chosen):
        if wanted not in profiles:
            raise InputError(f"{path}: no profile {wanted!r}; choose from {', '.join(profiles)}")
    return Params(name or chosen, profiles[name or chosen], videos, written)


def merged(usual: Any, changes: Any) -> Any:
    """Mappings are merged key by key. Any other value, such as a list, replaces the usual."""
    if not (isinstance(usual, dict) and isinstance(changes, Mapping)):
        return changes
    return usual | {key: merged(usual.get(key), value) for key, value in changes.items()}


def read_settings(lines: Sequence[str]) -> dict[str, Any]:
    """Such as `sft.steps=200`, in which the value is YAML."""
    settings: dict[str, Any] = {}
    for line in lines:
        keys, equals, text = line.partition("=")
        try:
            value = YAML(typ="safe", pure=True).load(text)
        except (YAMLError, RecursionError):
            equals = ""
        if not (keys and equals and text):
            raise InputError(f"{line[:80]!r} is not a setting such as sft.steps=200")
        for key in reversed(keys.strip().split(".")):
            value = {key: value}
        settings = merged(settings, value)
    return settings


def _extended(path: Path, profiles: dict[str, Any], chain: list[str]) -> Any:
    fields = profiles[chain[-1]]
    if not isinstance(fields, dict) or "extends" not in fields:
        return fields
    parent = str(fields["extends"])
    if parent in chain or parent not in profiles:
        cause = "which leads back to it" if parent in chain else "and there is no such profile"
        raise InputError(f"{path}: {chain[-1]} extends {parent}, {cause}")
    changes = {key: value for key, value in fields.items() if key != "extends"}
    return merged(_extended(path, profiles, [*chain, parent]), changes)


def checked(kind: type[S], fields: object, where: str) -> S:
    """`fields` as that section, or the first thing that is wrong with them."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        faults = error.errors()
        fault = next((f for f in faults if f["type"] == "extra_forbidden"), faults[0])
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            missing = [str(f["loc"][-1]) for f in faults if f["type"] == "missing"]
            close = difflib.get_close_matches(
                str(fault["loc"][-1]), missing or kind.model_fields, 1
            )
            cause = "there is no such setting" + (f"; is it {close[0]}?" if close else "")
        elif fault["type"] != "missing" and not isinstance(fault["input"], dict | list):
            cause += f", not {fault['input']!r}"
        place = ".".join(str(part) for part in (where, *fault["loc"]) if part not in _FORMS)
        raise InputError(f"{place}: {cause}") from error
