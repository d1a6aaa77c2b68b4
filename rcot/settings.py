"""The choices behind one run, with their defaults. Light to import: `rcot --help` reads them."""

from dataclasses import dataclass, replace

from rcot.errors import InputError

METHODS = ("rcot-seg", "agent-rvos")
DATASETS = ("ref-davis", "mevis", "revos", "reasonvos", "ref-youtube-vos", "custom", "shapes")
QA_DATASETS = (
    *("video-r1", "nextgqa", "tempcompass", "mmvu", "video-holmes", "cg-bench", "vrbench"),
    *("custom-qa", "shapes-qa"),
)
CAPTION_DATASETS = ("activitynet", "youcook2")
ANSWER_TYPES = ("multiple choice", "numerical", "OCR", "free-form", "regression")
PROTOCOLS = ("expression", "toolkit")
COORDINATES = ("pixels", "thousandths")
PACKAGE = "sam2:"  # before a tracker's name: run it through Meta's package
BENCHES = ("tracking", "queries", "length", "grpo", "scores", "startup")
FRAMES = 12
TIMEOUT = 300.0  # seconds to wait for one reply from a served model


@dataclass(frozen=True)
class Quality:
    """What a `--quality` asks of SAM2."""

    size: int | None  # side of the model's input; None keeps the checkpoint's (1024)
    memories: int | None  # frames attended to, the keyframe included; None keeps the stock 7
    # Look through a window so many times the targets' size, and doubt cuts and jumps.
    context: float | None = None
    keyframe_size: int | None = None  # a first mask is made at this size: its faults would last
    skips: bool = False  # fill every other frame by optical flow, where that explains it


QUALITIES = {
    "draft": Quality(size=192, memories=3),  # for small, plain videos
    "fast": Quality(size=288, memories=3, context=1.5, keyframe_size=448, skips=True),
    "balanced": Quality(size=384, memories=3, context=1.75, keyframe_size=672),
    "exact": Quality(size=None, memories=None),
}


@dataclass(frozen=True)
class Steps:
    """Which of AgentRVOS's steps run. With the first four off, what is left is RCoT-Seg."""

    presence: bool = True
    anchors: int = 3
    critic_rounds: int = 2
    planner: bool = True
    screening: bool = True  # whether a sighting must agree with the rest to be an anchor
    propagation: bool = True
    max_rounds: int = 3
    keyframe: int | None = None

    @property
    def looks_around(self) -> bool:
        """Whether anything needs the coarse track beyond its keyframe."""
        return self.anchors > 1 or self.critic_rounds > 0 or self.planner or not self.propagation


RCOT_SEG = Steps(presence=False, anchors=1, critic_rounds=0, planner=False)


@dataclass(frozen=True)
class Settings:
    method: str = "rcot-seg"
    quality: str | None = None  # balanced on a CPU, exact on a GPU
    tracker: str = "facebook/sam2.1-hiera-tiny"
    frames: int | None = None  # as many as the policy was trained with, or else FRAMES
    max_rounds: int = 3
    presence: bool | None = None  # this and the next two: None is as the method has it
    anchors: int | None = None
    critic_rounds: int | None = None

    @property
    def steps(self) -> Steps:
        names = ("presence", "anchors", "critic_rounds", "max_rounds")
        given = {name: value for name in names if (value := getattr(self, name)) is not None}
        return replace(RCOT_SEG if self.method == "rcot-seg" else Steps(), **given)

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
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
