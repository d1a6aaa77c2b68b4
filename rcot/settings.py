"""The choices behind one run, with their defaults. Light to import: `rcot --help` reads them."""

from dataclasses import dataclass

from rcot.errors import InputError

METHODS = ("rcot-seg",)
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
FRAMES = 12
TIMEOUT = 300.0  # seconds to wait for one reply from a served model


@dataclass(frozen=True)
class Quality:
    """What a `--quality` asks of SAM2."""

    size: int | None  # side of the model's input; None keeps the checkpoint's (1024)
    memories: int | None  # frames attended to, the keyframe included; None keeps the stock 7
    follow: bool  # look through a window around the targets, and doubt cuts and jumps


QUALITIES = {
    "draft": Quality(size=192, memories=3, follow=False),  # for small, plain videos
    "fast": Quality(size=384, memories=3, follow=True),
    "balanced": Quality(size=512, memories=4, follow=True),
    "exact": Quality(size=None, memories=None, follow=False),
}


@dataclass(frozen=True)
class Settings:
    method: str = "rcot-seg"
    quality: str | None = None  # balanced on a CPU, exact on a GPU
    tracker: str = "facebook/sam2.1-hiera-tiny"
    frames: int | None = None  # as many as the policy was trained with, or else FRAMES
    max_rounds: int = 3

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_choice("quality", self.quality, tuple(QUALITIES))
        if self.frames is not None and self.frames < 1:
            raise InputError(f"frames must be 1 or more, not {self.frames}")
        if self.max_rounds < 0:
            raise InputError(f"max_rounds must be 0 or more, not {self.max_rounds}")


def check_choice(name: str, value: str | None, choices: tuple[str, ...]) -> None:
    """None stands for the default."""
    if value is not None and value not in choices:
        raise InputError(f"unknown {name} {value!r}; choose from {', '.join(choices)}")
