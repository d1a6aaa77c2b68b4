"""The values that rcot's parts pass to each other, and the trace that stores them."""

import bisect
import dataclasses
import functools
import itertools
import json
import os
import statistics
import string
from collections.abc import Sequence
from dataclasses import field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, FiniteFloat, TypeAdapter
from pydantic.dataclasses import dataclass

from rcot.runtime import display
from rcot.runtime.errors import InputError
from rcot.runtime.io import read_json, validate

FORMAT = 1
# These fields are saved only if they are used.
OPTIONAL = (
    "presence sightings critiques choices options answer corrections painted confidence"
).split()
OPTIONAL_OF_VIDEO = ("names", "thumbnail", "identity", "damaged")

LETTERS = string.ascii_uppercase  # of a question's options

Outcome = Literal["found", "unsure", "absent", "failed", "answered"]
Step = Literal["scan", "verify", "reselect", "ground", "presence", "sight", "choose", "answer"]
AnswerType = Literal["multiple choice", "numerical", "OCR", "free-form", "regression"]
Point = tuple[FiniteFloat, FiniteFloat]


@dataclass(frozen=True)
class Box:
    """A rectangle, in pixels from the top-left corner of the full-size frame.

    Args:
        x0, y0: Its left and top edges.
        x1, y1: Its right and bottom edges.

    >>> box = Box(0, 0, 20, 10)
    >>> x0, y0, x1, y1 = box
    >>> box.iou(Box(10, 0, 20, 10))
    0.5
    """

    x0: FiniteFloat
    y0: FiniteFloat
    x1: FiniteFloat
    y1: FiniteFloat

    def __iter__(self) -> Any:
        return iter((self.x0, self.y0, self.x1, self.y1))

    @property
    def area(self) -> float:
        return max(self.x1 - self.x0, 0) * max(self.y1 - self.y0, 0)

    @property
    def center(self) -> Point:
        return (self.x0 + self.x1) / 2, (self.y0 + self.y1) / 2

    def contains(self, point: Point) -> bool:
        return self.x0 <= point[0] <= self.x1 and self.y0 <= point[1] <= self.y1

    def intersect(self, other: "Box") -> "Box":
        """The shared part, whose area is 0 if there is none."""
        x0, y0 = max(self.x0, other.x0), max(self.y0, other.y0)
        return Box(x0, y0, min(self.x1, other.x1), min(self.y1, other.y1))

    def iou(self, other: "Box") -> float:
        shared = self.intersect(other).area
        return shared / (self.area + other.area - shared) if shared else 0.0


@dataclass(frozen=True)
class Target:
    """One object on one frame: a box, a point on it, or both.

    Args:
        box: The `Box` around it.
        point: An (x, y) on it, in pixels of the full-size frame.
        label: What the policy calls it.

    >>> dog = Target(Box(40, 30, 200, 180), point=(90, 75), label="dog")
    """

    box: Box | None = None
    point: Point | None = None
    label: str = ""


@dataclass(frozen=True)
class Candidate:
    """An object that version 0.1's baseline weighed. `score` is the sum of `parts`."""

    frame: int
    box: Box
    label: str
    score: float
    parts: dict[str, float]


@dataclass(frozen=True)
class Call:
    """One question put to a model: the frames shown, the prompt and the raw reply.

    `step` is one of `Step`, or any name that a loop of your own gives it.
    `error` says why a reply could not be used. `tokens` are the prompt's and the reply's.
    `notes` say how a server departed from what was asked, as by refusing a temperature of 0.
    `image_tokens` are those of the prompt that stood for pictures. Only a local model counts them.
    """

    step: str
    frames: tuple[int, ...]
    prompt: str
    reply: str
    seconds: float
    error: str | None = None
    tokens: tuple[int, int] | None = None
    constrained: bool = False
    notes: tuple[str, ...] = ()
    image_tokens: int | None = None


@dataclass(frozen=True)
class Proposal:
    """A candidate keyframe, from the scan or from reselection.

    Args:
        frame: Its index in the video.
        reasoning: Why the policy chose it.
        candidates: In traces of version 0.1, the detections that its baseline weighed.

    >>> proposal = Proposal(12, "the dog leaves the ground here")
    """

    frame: int
    reasoning: str = ""
    candidates: tuple[Candidate, ...] = ()


@dataclass(frozen=True)
class Trail:
    """A candidate that was tracked before a plan ran: its box on some of its frames."""

    label: str
    boxes: dict[int, Box]

    def box_on(self, frame: int) -> Box | None:
        """Between two of its frames, the box is interpolated. A long gap is an absence."""
        if frame in self.boxes:
            return self.boxes[frame]
        frames = sorted(self.boxes)
        place = bisect.bisect(frames, frame)
        if not 0 < place < len(frames):
            return None
        before, after = frames[place - 1], frames[place]
        usual_gap = statistics.median(b - a for a, b in itertools.pairwise(frames))
        if after - before > 2 * usual_gap:
            return None
        share = (frame - before) / (after - before)
        sides = zip(self.boxes[before], self.boxes[after], strict=True)
        return Box(*(start + share * (end - start) for start, end in sides))


@dataclass(frozen=True)
class Finding:
    """What one step of a plan found, best seen on `frame`.

    `kept` are the trails that lead after the step, and `dropped` those that are behind. Both say
    how well each trail, by its number, fits this step alone, from 0 to 1. `shares` gives each one's
    probability of being the target after it. A step that was not `judged` was skipped or guessed.
    """

    step: str
    text: str
    frame: int
    kept: dict[int, float]
    dropped: dict[int, float]
    judged: bool = True
    shares: dict[int, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Scan:
    """Temporal video reasoning: what the video shows, and the first frame to try.

    Args:
        description: What the video shows. The later steps are given it.
        proposal: The first keyframe to try.
        absent: Whether it saw no target. The loop goes on even so, as small frames prove little.
        trails: From the `tracks` policy, each object's track, by number.
        findings: From the `tracks` policy, the result of each step of its plan.
        plan: That plan, as a user would type it.

    >>> scan = Scan("two dogs run across a lawn", Proposal(12))
    """

    description: str
    proposal: Proposal
    absent: bool = False
    trails: dict[int, Trail] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    plan: str = ""


@dataclass(frozen=True)
class Verdict:
    """A policy's judgement of a proposed keyframe.

    Args:
        answer: "A" if the frame shows enough to find the target, and "B" if it does not.
        reasoning: Why.
        score: Orders rejected frames, for policies that can say how near each one came.

    >>> verdict = Verdict("B", "the dog is behind the tree")
    """

    answer: Literal["A", "B"]
    reasoning: str = ""
    score: float | None = None


@dataclass(frozen=True)
class Round:
    """One round of agentic keyframe selection."""

    proposal: Proposal
    verdict: Verdict

    @property
    def frame(self) -> int:
        return self.proposal.frame


@dataclass(frozen=True)
class Encounter:
    """A frame on which look-alikes are near a target. The tracker keeps its mask off them.

    `target` is the target's number, `box` is where the policy saw it, and `rivals` are the others.
    """

    frame: int
    target: int
    box: Box
    rivals: tuple[Box, ...]


@dataclass(frozen=True)
class RunnerUp:
    """The best candidate that was not chosen. An `absent` result offers its best one here.

    Args:
        trail: Its number among the trails.
        frame: A frame that shows it well.
        target: Where it is on that frame.
        probability: That it is what the query means.
        instead_of: The number of the target whose place it would take.

    >>> second = RunnerUp(2, 40, Target(Box(300, 30, 420, 180), label="dog"), 0.35)
    """

    trail: int
    frame: int
    target: Target
    probability: float
    instead_of: int = 1

    def as_correction(self) -> "Correction":
        """The correction that takes it."""
        points = (self.target.point,) if self.target.point else ()
        return Correction(self.frame, self.instead_of, self.target.box, points, replaces=True)


@dataclass(frozen=True)
class Belief:
    """How sure a policy is of its grounding, and why.

    Args:
        confidence: The calibrated probability that the outcome is right: that the targets are the
            right ones or, if there are none, that the target is absent.
        doubts: Sentences on what was guessed or tied. Any doubt makes `found` into `unsure`.
        chosen: The trail number of each target, in the targets' order.
        runner_up: The best candidate that was not chosen.
        trails, findings: As a `Scan` has them, but at the end, after the loop has looked again.

    >>> belief = Belief(0.55, doubts=("Dogs 1 and 2 jump at nearly the same time.",), chosen=(1,))
    """

    confidence: Annotated[float, Field(ge=0, le=1)]
    doubts: tuple[str, ...] = ()
    chosen: tuple[int, ...] = ()
    runner_up: RunnerUp | None = None
    trails: dict[int, Trail] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Grounding:
    """Where the targets are on the keyframe.

    Args:
        targets: Target n gets the mask value n, counting from 1. Empty if the target is absent.
        reasoning: How the policy found them.
        notes: Any repairs that were made to the model's reply.
        elsewhere: Targets on other frames, by frame and by number.
        encounters: The frames on which look-alikes are near a target.
        belief: How sure the policy is, if it can say.

    >>> grounding = Grounding((Target(Box(40, 30, 200, 180)),))
    """

    targets: tuple[Target, ...]
    reasoning: str = ""
    notes: tuple[str, ...] = ()
    elsewhere: dict[int, dict[int, Target]] = field(default_factory=dict)
    encounters: tuple[Encounter, ...] = ()
    belief: Belief | None = None


@dataclass(frozen=True)
class Presence:
    """Whether the target is anywhere in the video. `score` is log-odds, if the policy has any."""

    present: bool
    reasoning: str = ""
    score: float | None = None


@dataclass(frozen=True)
class Sighting:
    """Where the coarse track has the targets on one frame, and what became of that.

    The nth target is object n; None stands for one that does not show. `round` is 0 for the coarse
    track's own sightings, and n for those that the critic's nth round asked for.
    """

    frame: int
    targets: tuple[Target | None, ...]
    anchor: bool = False
    reason: str = ""
    round: int = 0


@dataclass(frozen=True)
class Critique:
    """The critic's finding that the propagated track has drifted on these frames."""

    round: int
    first: int
    last: int
    reason: str


@dataclass(frozen=True)
class Choice:
    """Whose masks the planner took, from frame `first` to `last`."""

    first: int
    last: int
    source: Literal["coarse", "propagated"]
    reason: str


@dataclass(frozen=True)
class Segment:
    """A stretch of a video, in seconds, and what it shows."""

    start: FiniteFloat
    end: FiniteFloat
    caption: str = ""


@dataclass(frozen=True)
class Answer:
    """A reply to a question, parsed.

    Args:
        value: The answer itself. It is a letter if there were options.
        sections: The tag and the text of each section before it.
        segments: The stretches of time that those sections name, with any captions.

    >>> answer = Answer("B", sections=(("think", "he is on two wheels"),))
    """

    value: str
    sections: tuple[tuple[str, str], ...] = ()
    segments: tuple[Segment, ...] = ()


@dataclass(frozen=True)
class Correction:
    """A user's box and points for one `target` on one frame. The points are on it, or off it.

    `replaces` says that it showed the policy to have followed another object.
    """

    frame: int
    target: int = 1
    box: Box | None = None
    positive: tuple[Point, ...] = ()
    negative: tuple[Point, ...] = ()
    replaces: bool = False


@dataclass(frozen=True)
class VideoInfo:
    """`names` are those of its frames, if it is only a part of the file or folder.

    `identity` is a hash of its content. `thumbnail` is its first frame as 4 x 4 grey pixels in hex,
    which a copy in another format shares. `damaged` frames may not show what was recorded.
    """

    path: str
    length: int
    width: int
    height: int
    fps: float
    names: tuple[str, ...] = ()
    thumbnail: Annotated[str, Field(pattern="^([0-9a-f]{32})?$")] = field(default="", compare=False)
    identity: str = field(default="", compare=False)
    damaged: tuple[int, ...] = ()


@dataclasses.dataclass
class Origin:
    """Where to find what goes with a trace. It is not saved, compared or copied with the trace."""

    path: Path | None = None  # the file that the trace was read from
    masks: Any = None  # the masks, or their folder
    video: Any = None  # a video that has no file from which to open it again

    def __reduce__(self) -> tuple[Any, ...]:
        return Origin, (self.path,)


@dataclasses.dataclass(slots=True)
class Draft:
    """A trace under construction. A loop sets each field as it goes, so a failed run has them too.

    The fields are a `Trace`'s. `settings` and `models` are added to those of the run.
    """

    scan: Scan | None = None
    rounds: tuple[Round, ...] = ()
    keyframe: int | None = None
    grounding: Grounding | None = None
    presence: Presence | None = None
    sightings: tuple[Sighting, ...] = ()
    critiques: tuple[Critique, ...] = ()
    choices: tuple[Choice, ...] = ()
    answer: Answer | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    models: dict[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, repr=False)
class Trace:
    """All that happened in one run. docs/reference.md says more about each field.

    Args:
        format: The version of trace.json.
        query: The sentence or the question.
        outcome: `found`, `unsure` (found, but with doubts), `absent`, `answered` or `failed`.
        error: The cause of a failure.
        video: The video's path, size and identity.
        frames: The frames that the policy scanned.
        scan: Its description of the video, and the first keyframe that it proposed.
        rounds: Each proposed keyframe that was judged, with the verdict.
        keyframe: The frame that was grounded.
        grounding: The targets on that frame.
        presence, sightings, critiques, choices: What AgentRVOS's steps decided, if they ran.
        options, answer: For a question, its possible answers and the one that was given.
        corrections: The user's points and boxes.
        painted: The frames whose mask files were edited by hand.
        visible: The first and last frame of each stretch that has a mask.
        confidence: By frame and target, the tracker's probability that it is in view.
        calls: Every question that was put to a model, with the reply.
        settings, models: The run's options, and the revision of each model.
        timings: The seconds that each part took.

    >>> trace = Trace.load("runs/dog")
    >>> verdicts = [round_.verdict.answer for round_ in trace.rounds]
    """

    format: int = FORMAT
    query: str
    outcome: Outcome
    error: str | None = None
    video: VideoInfo
    frames: tuple[int, ...] = ()
    scan: Scan | None = None
    rounds: tuple[Round, ...] = ()
    keyframe: int | None = None
    grounding: Grounding | None = None
    presence: Presence | None = None
    sightings: tuple[Sighting, ...] = ()
    critiques: tuple[Critique, ...] = ()
    choices: tuple[Choice, ...] = ()
    options: tuple[str, ...] = ()
    answer: Answer | None = None
    corrections: tuple[Correction, ...] = ()
    painted: tuple[int, ...] = ()
    visible: tuple[tuple[int, int], ...] = ()
    confidence: dict[int, dict[int, float]] = field(default_factory=dict)
    calls: tuple[Call, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    models: dict[str, str | None] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Trace({self.query!r}, {self.outcome}, keyframe={self.keyframe})"

    @functools.cached_property
    def origin(self) -> Origin:
        return Origin()

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return display.show_trace(self)

    def _repr_html_(self) -> str:
        return str(self._repr_mimebundle_()["text/html"])

    @property
    def belief(self) -> Belief | None:
        """The policy's confidence, doubts and runner-up, if it gave any."""
        return self.grounding.belief if self.grounding else None

    @property
    def trails(self) -> dict[int, Trail]:
        """The objects that the policy tracked, as they stood at the end."""
        if self.belief and self.belief.trails:
            return self.belief.trails
        return self.scan.trails if self.scan else {}

    @property
    def findings(self) -> tuple[Finding, ...]:
        """What each step of the policy's plan found, as it stood at the end."""
        if self.belief and self.belief.findings:
            return self.belief.findings
        return self.scan.findings if self.scan else ()

    @property
    def is_edited(self) -> bool:
        """Whether the user has corrected or painted the masks."""
        return bool(self.corrections or self.painted)

    @property
    def outcome_confidence(self) -> float | None:
        """The belief's confidence. It says nothing about masks that were edited since."""
        if self.belief is None or self.is_edited:
            return None
        return self.belief.confidence

    @property
    def doubts(self) -> tuple[str, ...]:
        """The belief's doubts, unless the user has settled them with a correction."""
        if self.belief is None or (self.is_edited and self.outcome != "unsure"):
            return ()
        return self.belief.doubts

    @property
    def runner_up(self) -> RunnerUp | None:
        """The belief's runner-up, until the target whose place it would take is corrected."""
        runner_up = self.belief.runner_up if self.belief else None
        corrected = {correction.target for correction in self.corrections}
        if runner_up is None or runner_up.instead_of in corrected:
            return None
        return runner_up

    @property
    def taken_runner_up(self) -> RunnerUp | None:
        """The belief's runner-up, if the user took it and has not replaced it since."""
        runner_up = self.belief.runner_up if self.belief else None
        if runner_up is None:
            return None
        for correction in reversed(self.corrections):
            if correction.replaces and correction.target == runner_up.instead_of:
                return runner_up if correction == runner_up.as_correction() else None
        return None

    @property
    def has_targets(self) -> bool:
        """Whether something was found, with or without doubts."""
        return self.outcome in ("found", "unsure")

    @property
    def has_masks(self) -> bool:
        """Whether its masks are an answer. Those of an `absent` target are, and are empty."""
        return self.has_targets or self.outcome == "absent"

    @property
    def anchors(self) -> list[int]:
        return sorted({sighting.frame for sighting in self.sightings if sighting.anchor})

    @property
    def prompts(self) -> dict[int, list[Target | None]]:
        """The grounding as `track` takes it."""
        if self.keyframe is None or not self.grounding:
            return {}
        marked = dict(self.grounding.elsewhere)
        marked[self.keyframe] = dict(enumerate(self.grounding.targets, 1))
        prompts = {}
        for frame, targets in marked.items():
            if targets:
                prompts[frame] = [targets.get(number) for number in range(1, max(targets) + 1)]
        return prompts

    @property
    def targets(self) -> dict[int, Target]:
        """Each target that the policy grounded, by number, whichever frame it is marked on."""
        targets = {}
        for marked in self.prompts.values():
            for number, target in enumerate(marked, 1):
                if target:
                    targets[number] = target
        return targets

    @property
    def is_question(self) -> bool:
        return "recipe" in self.settings

    def summary(self) -> str:
        """The outcome in one line, with its confidence and doubts, and any damaged frames."""
        line = f"{self.outcome}: {self.extent()}"
        if self.outcome_confidence is not None:
            line += f"; confidence {self.outcome_confidence:.2f}"
        if self.doubts:
            line += ". " + " ".join(self.doubts)
        return line

    def summary_offering(self, how: str) -> str:
        """The summary, and then any runner-up with `how` to take it."""
        if self.runner_up is None:
            return self.summary()
        if self.outcome == "found" and not round(self.runner_up.probability, 2):
            return self.summary()
        name = "best candidate" if self.outcome == "absent" else "runner-up"
        offer = f"To take the {name} ({self.describe(self.runner_up)}): {how}"
        return f"{self.summary().removesuffix('.')}. {offer}"

    def describe(self, runner_up: RunnerUp) -> str:
        """It goes by what it was detected as, since its target's label may be the query's word."""
        trail = self.trails.get(runner_up.trail)
        label = trail.label if trail else runner_up.target.label
        words = (f"track {runner_up.trail}", label, f"probability {runner_up.probability:.2f}")
        return ", ".join(word for word in words if word)

    def extent(self) -> str:
        """What the summary says after the outcome's name, such as where the masks are visible."""
        if self.outcome == "failed":
            return str(self.error)
        extent = self._answer_text(self.answer.value) if self.answer else self._masks_text()
        if self.painted:
            extent += f"; masks edited by hand: {as_stretches(self.painted)}"
        if self.video.damaged:
            extent += f"; damaged frames: {as_stretches(self.video.damaged)}"
        return extent

    def _answer_text(self, value: str) -> str:
        option = dict(zip(LETTERS, self.options, strict=False)).get(value)
        return f"{value}. {option}" if option else value

    def _masks_text(self) -> str:
        shown = sum(last - first + 1 for first, last in self.visible)
        visible = f"visible in {shown} of {self.video.length} frames"
        if self.taken_runner_up and len(self.corrections) == 1:
            return f"you took the runner-up, track {self.taken_runner_up.trail}, {visible}"
        if self.corrections:
            return f"after {_counted(len(self.corrections), 'correction')}, {visible}"
        if self.outcome == "absent":
            return "the policy found no such target, so every mask is empty"
        targets = max(map(len, self.prompts.values()), default=0)
        if not targets:
            return visible
        if len(self.anchors) > 1:
            where = "anchors " + ", ".join(map(str, self.anchors))
        else:
            where = f"keyframe {self.keyframe}"
        return f"{_counted(targets, 'target')} on {where}, {visible}"

    def to_json(self) -> str:
        """The text of a trace.json."""
        unused: dict[str, Any] = {key: True for key in OPTIONAL if not getattr(self, key)}
        unused["video"] = {key for key in OPTIONAL_OF_VIDEO if not getattr(self.video, key)}
        if self.scan:
            optional = ("trails", "findings", "plan")
            unused["scan"] = {key for key in optional if not getattr(self.scan, key)}
        if self.grounding:
            optional = ("elsewhere", "encounters", "belief")
            unused["grounding"] = {key for key in optional if not getattr(self.grounding, key)}
        # json escapes the stray surrogates in odd file names and replies; pydantic refuses them.
        return json.dumps(TypeAdapter(Trace).dump_python(self, exclude=unused), indent=1) + "\n"

    @staticmethod
    def unread(video: str, query: str, cause: Exception) -> "Trace":
        """The failed run on a video or a query that could not be used."""
        info = VideoInfo(video, 0, 0, 0, 0.0)
        return Trace(query=query, outcome="failed", error=str(cause), video=info)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Trace":
        """Read a trace.json, or the one in a folder. Several queries' need `Result.load`.

        >>> Trace.load("runs/dog").summary()
        """
        first, *others = read_traces(Path(path))
        if others:
            raise InputError(f"{path} has the traces of several queries; use Result.load")
        return first


def read_traces(path: Path) -> list[Trace]:
    """The trace in a file, or in the folder that `segment` wrote; one for each query."""
    if path.is_dir():
        path = path / "trace.json"
    fields = read_json(path, object)
    version = fields.get("format") if isinstance(fields, dict) else None
    if not isinstance(fields, dict) or version is None:
        raise InputError(f"{path}: not an rcot trace (it has no format version)")
    if version != FORMAT:
        raise InputError(f"{path}: trace format {version!r}, but this rcot reads {FORMAT}")
    several = validate(fields.get("traces", []), list[Trace], str(path))
    traces: list[Trace] = several or [validate(fields, Trace, str(path))]
    masks = _masks_of(path.absolute())
    for number, trace in enumerate(traces, 1):
        trace.origin.path = path.absolute()
        trace.origin.masks = masks / str(number) if masks and several else masks
    return traces


def _masks_of(path: Path) -> Path | None:
    """A copy of trace.json under another name may be of an earlier run than the masks beside it."""
    for folder in path.parents:
        if folder.name == "traces" and folder.with_name("run.json").is_file():  # an evaluation's
            return folder.with_name("predictions") / path.relative_to(folder).with_suffix("")
    return path.with_name("masks") if path.name == "trace.json" else None


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def as_stretches(frames: Sequence[int], most: int = 8) -> str:
    """Such as "3-5, 9"."""
    listed = set(frames)
    firsts = sorted(frame for frame in listed if frame - 1 not in listed)
    lasts = sorted(frame for frame in listed if frame + 1 not in listed)
    parts = [
        str(first) if first == last else f"{first}-{last}"
        for first, last in zip(firsts, lasts, strict=True)
    ]
    if len(parts) > most:
        return f"{', '.join(parts[:most])} and more, {len(listed)} in all"
    return ", ".join(parts)
