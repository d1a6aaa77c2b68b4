"""A video and a sentence in; masks or an answer, and a trace, out."""

import operator
import os
import time
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

from rcot import __version__
from rcot.data.predictions import open_coarse
from rcot.data.question import unlabelled
from rcot.loop import Loop, Run, run_loop
from rcot.policy import as_policy, load_vlm, settled
from rcot.policy.base import Ask, Episode, Policy
from rcot.policy.custom import parts, usual_frames
from rcot.policy.replies import MalformedReply
from rcot.policy.tracks.plan import Plan
from rcot.recipes import Recipe, as_loop, as_recipe, trained_recipe
from rcot.recipes.agent_rvos import AgentLoop, with_steps
from rcot.result import Result, ResultSet, with_masks
from rcot.runtime.errors import InputError, UnusableExample
from rcot.runtime.options import ANSWER_TYPES, RunOptions, check_choice, check_least, is_import
from rcot.runtime.versions import versions
from rcot.trace import LETTERS, AnswerType, Trace
from rcot.tracking import check_prompts, load_tracker
from rcot.tracking.reuse import encode_once
from rcot.video import Video, as_video
from rcot.video.masks import MAX_TARGETS, Layer, Masks

if TYPE_CHECKING:  # it brings the hub's client and SciPy, which an early error should not wait for
    from rcot.tracking.base import Tracker

MAX_QUERY = 2000  # characters
AGENT_STEPS = ("presence", "anchors", "critic_rounds")


@overload
def segment(video: Video | str | os.PathLike[str], query: str, **options: Any) -> Result: ...
@overload
def segment(
    video: Video | str | os.PathLike[str], query: list[str] | tuple[str, ...], **options: Any
) -> ResultSet: ...
def segment(  # type: ignore[misc]
    video: Video | str | os.PathLike[str],
    query: str | Sequence[str],
    *,
    method: str | Loop | Recipe = RunOptions.method,
    policy: Policy | str | os.PathLike[str] = "auto",
    quality: str | None = RunOptions.quality,
    tracker: str | os.PathLike[str] = RunOptions.tracker,
    frames: int | None = RunOptions.frames,
    max_rounds: int = RunOptions.max_rounds,
    keyframe: int | None = None,
    plan: str | None = None,
    presence: bool | None = None,
    presence_policy: Policy | str | os.PathLike[str] | None = None,
    anchors: int | None = None,
    critic_rounds: int | None = None,
    coarse: Any = None,
) -> Result | ResultSet:
    """Find what `query` means in the video, and track it. A list of queries gives a `ResultSet`.

    Args:
        video: A `Video`, or the path of a video file or a folder of frames.
        query: A sentence, or a list of them.
        method: `rcot-seg`, `agent-rvos`, or a loop of your own: see `rcot.Run`.
        policy: A `Policy`, or a spec for `load_policy`.
        quality: Of the tracking: `draft`, `fast`, `balanced` or `exact`.
        tracker: A SAM2 or SAM3 hub name or folder.
        frames: How many the policy sees, spread evenly. By default as in its training, or 12.
        max_rounds: How many keyframes it judges at most (λ). 0 trusts its first proposal.
        keyframe: A frame that overrules its choice.
        plan: For the `tracks` policy and one query, a plan that overrules its planner's.
        presence, anchors, critic_rounds: AgentRVOS's steps, which any method can have.
        presence_policy: Judges presence in the policy's place.
        coarse: Another model's track: a mask for each frame, a folder of them, or Sa2VA's
            results.json.

    Bad input raises `InputError`. A policy that cannot answer gives the outcome `failed`.

    >>> segment("dogs.mp4", "the dog that jumps first").save("runs/dog")
    """
    queries = clean_queries([query] if isinstance(query, str) else query)
    plan = clean_plan(plan, len(queries))
    video = as_video(video)
    _check_keyframe(keyframe, video)
    options: dict[str, Any] = {
        "quality": quality,
        "frames": frames,
        "max_rounds": max_rounds,
        "presence": presence,
        "anchors": anchors,
        "critic_rounds": critic_rounds,
    }
    # What is wrong with these is refused before any download.
    RunOptions(**options)
    as_loop(method)
    tracks = [None if coarse is None else open_coarse(coarse, video, each) for each in queries]
    policy = settled(policy)
    check_runs_plan(policy, plan)
    segmenter = Segmenter(
        policy,
        method=method,
        tracker=tracker,
        keyframe=keyframe,
        presence_policy=presence_policy,
        **options,
    )
    if isinstance(query, str):
        return segmenter(video, queries[0], tracks[0], plan)
    with encode_once(video):
        return ResultSet(
            segmenter(video, *pair, plan) for pair in zip(queries, tracks, strict=True)
        )


def ask(
    video: Video | str | os.PathLike[str],
    question: str,
    options: Sequence[str] = (),
    *,
    policy: Any = "auto",
    recipe: Recipe | str | None = None,
    frames: int | None = None,
    type: AnswerType | None = None,
    method: str | Loop | None = None,
) -> Result:
    """Answer a question about the video. With `options`, `result.answer` is a letter.

    Args:
        video: A `Video`, or the path of a video file or a folder of frames.
        question: The question.
        options: Its possible answers, if it has any.
        policy: A VLM, or a spec for `load_policy`.
        recipe: The form of the reasoning. By default the one that the model was trained in.
        frames: How many the model sees, spread evenly.
        type: What an answer without options is: `free-form` unless given.
        method: A loop to run in place of the recipe's.

    Bad input raises `InputError`. A policy that cannot answer gives the outcome `failed`.

    >>> ask("dogs.mp4", "Which dog jumps first?", ["the black one", "the grey one"]).answer
    """
    query, options = check_question(question, options, type)
    video = as_video(video)
    kind = answer_type(options, type)
    answerer = Answerer(policy, recipe=recipe, frames=frames, method=method)
    return answerer(video, query, options, kind)


class Segmenter:
    """`segment` with its options checked and its models loaded, for any number of queries.

    `tracker` may also be a loaded one. `about` is what makes two runs' results comparable.
    """

    def __init__(
        self,
        policy: Any,
        *,
        method: str | Loop | Recipe = RunOptions.method,
        tracker: "str | os.PathLike[str] | Tracker" = RunOptions.tracker,
        keyframe: int | None = None,
        presence_policy: Any = None,
        **options: Any,
    ) -> None:
        name, self.loop = as_loop(method)
        if isinstance(tracker, str | os.PathLike):
            tracker_name = os.fspath(tracker)
        else:
            tracker_name = next(iter(tracker.models))
        if presence_policy is not None and options.get("presence") is None:
            options["presence"] = True
        self.options = RunOptions(method=name, tracker=tracker_name, **options)
        self.keyframe = keyframe
        self.policy = as_policy(policy)
        self.presence_policy = None if presence_policy is None else as_policy(presence_policy)
        if isinstance(tracker, str | os.PathLike):  # now, so that a wrong name costs no reasoning
            tracker = load_tracker(tracker_name, self.options.quality)
        self.tracker = tracker
        self.frames = self.options.frames or usual_frames(self.policy)
        self.about = vars(self.options) | {"quality": tracker.quality, "frames": self.frames}
        if keyframe is not None:
            self.about["keyframe"] = operator.index(keyframe)

    def __call__(
        self, video: Video, query: str, coarse: Layer | None = None, plan: str | None = None
    ) -> Result:
        check_runs_plan(self.policy, plan)
        where = {"device": self.tracker.device, "runtime": self.tracker.runtime}
        settings: dict[str, Any] = self.about | where | _made_with()
        if plan is not None:
            settings["plan"] = plan
        sampled = list(video.sample(self.frames))
        keyframe = _check_keyframe(self.keyframe, video)
        if keyframe is not None:
            # A policy grounds only on a frame that it has scanned. A chosen one is not judged.
            nearest = min(sampled, key=lambda frame: abs(frame - keyframe))
            sampled[sampled.index(nearest)] = keyframe
            settings["max_rounds"] = 0
        run = Run(
            self.policy,
            Episode(video, query, tuple(sampled), plan=plan),
            settings["max_rounds"],
            keyframe,
            tracker=self.tracker,
            presence_policy=self.presence_policy,
            coarse=coarse,
        )
        trace, masks = run_loop(self._loop(coarse is not None), run, settings)
        if masks is None:
            started = time.perf_counter()
            masks = self.track(video, trace)
            timings = trace.timings | {"tracking": time.perf_counter() - started}
            trace = replace(trace, timings=timings)
        return with_masks(video, masks, replace(trace, models=trace.models | self.tracker.models))

    def planned(self, video: Video, query: str, has_coarse: bool, plan: str | None = None) -> Trace:
        """The trace as far as it is known before the run, to compare with one that is saved."""
        settings = self.about | {"policy": self.policy.settings, "plan": plan}
        loop = self._loop(has_coarse)
        if isinstance(loop, AgentLoop):
            settings |= {name: getattr(loop, name) for name in AGENT_STEPS}
        models = self.policy.models | self.tracker.models
        return Trace(
            query=query, outcome="found", video=video.info, settings=settings, models=models
        )

    def _loop(self, has_coarse: bool) -> Loop:
        steps = {name: getattr(self.options, name) for name in AGENT_STEPS}
        return with_steps(self.loop, has_coarse, **steps)

    def track(self, video: Video, trace: Trace) -> Masks:
        if not trace.has_targets or trace.keyframe is None or not trace.grounding:
            return Masks(video)
        prompts = check_prompts(trace.prompts, video)
        return self.tracker.track(video, prompts, trace.grounding.encounters)


class Answerer:
    """`ask` with its options checked and its model loaded, for any number of questions."""

    def __init__(
        self,
        policy: Any,
        *,
        recipe: Recipe | str | None = None,
        frames: int | None = None,
        method: str | Loop | None = None,
        hint: str = "",
    ) -> None:
        check_least("frames", frames, 1)
        chosen = as_recipe(recipe) if recipe else None
        method_name, loop = as_loop(method) if method else (None, None)
        self.policy = load_vlm(policy)
        self.hint = hint
        self.recipe = chosen or trained_recipe(self.policy)
        self.loop = loop or self.recipe.loop
        self.frames = frames or usual_frames(self.policy)
        self.about: dict[str, Any] = {"recipe": self.recipe.name, "frames": self.frames}
        if method:
            self.about["method"] = method_name

    def __call__(
        self, video: Video, query: str, options: tuple[str, ...], type_: AnswerType
    ) -> Result:
        episode = Episode(video, query, video.sample(self.frames))
        question = Ask(
            description=self.hint, options=options, type=type_, sections=self.recipe.sections
        )
        settings = self.about | {"type": type_, "frames": len(episode.frames)} | _made_with()
        trace, _ = run_loop(self.loop, Run(self.policy, episode, question=question), settings)
        return Result(video, Masks(video), trace)


def answer_type(options: Sequence[str], type_: AnswerType | None) -> AnswerType:
    if options:
        return "multiple choice"
    return type_ or "free-form"


def _made_with() -> dict[str, Any]:
    return {"rcot": __version__, "versions": versions()}


def _check_keyframe(keyframe: int | None, video: Video) -> int | None:
    if keyframe is None:
        return None
    keyframe = operator.index(keyframe)
    if not 0 <= keyframe < len(video):
        raise UnusableExample(f"{video.path} has {len(video)} frames, so no frame {keyframe}")
    return keyframe


def check_question(
    question: str, options: Sequence[str], type_: str | None
) -> tuple[str, tuple[str, ...]]:
    """The question and its options as a policy is to see them."""
    check_choice("type", type_, ANSWER_TYPES)
    if isinstance(options, str) or len(options) == 1 or len(options) > len(LETTERS):
        raise InputError(f"a question has no options, or a list of 2 to {len(LETTERS)}")
    if type_ and bool(options) != (type_ == "multiple choice"):
        raise InputError(f"a {type_} question {'has no' if options else 'needs'} options")
    cleaned = [clean_query(option, f"option {n}") for n, option in enumerate(options, 1)]
    return clean_query(question, "the question"), unlabelled(cleaned)


def clean_plan(plan: str | None, query_count: int = 1) -> str | None:
    """The user's plan as the planner would write it. One that cannot be read is refused."""
    if plan is None:
        return None
    if query_count != 1:
        raise InputError(f"a plan is for one query, and there are {query_count}")
    text = clean_query(plan, "the plan").removeprefix("plan:")  # as the command prints it
    try:
        return str(Plan.parse(text))
    except MalformedReply as error:
        raise InputError(f"the plan cannot be read: {error}") from error


def check_runs_plan(policy: Any, plan: str | None) -> None:
    """Refuse a plan for a policy that has none. `policy` may be a spec, which is not loaded."""
    if plan is None:
        return
    if isinstance(policy, str | os.PathLike):
        name = os.path.expanduser(os.fspath(policy).strip())
        may_plan = _may_name_a_planner(name)
    else:
        kinds = [getattr(each, "settings", {}).get("kind") for each in parts(policy)]
        name = kinds[0] or type(policy).__name__
        may_plan = "tracks" in kinds
    if not may_plan:
        raise InputError(f"the policy {name} has no plans; a plan needs the policy tracks")


def _may_name_a_planner(spec: str) -> bool:
    if os.path.isdir(spec):
        from rcot.policy.tracks.shipped import is_planner

        return is_planner(spec)
    is_known_only_once_loaded = is_import(spec) or spec.startswith("{")
    return is_known_only_once_loaded or spec.partition(":")[0] == "tracks"


def clean_queries(queries: Iterable[str]) -> list[str]:
    """The queries of one run. Each needs a value of its own in the overlay's mask."""
    cleaned = [clean_query(query) for query in queries]
    if not 1 <= len(cleaned) <= MAX_TARGETS:
        raise InputError(f"give from 1 to {MAX_TARGETS} queries, not {len(cleaned)}")
    return cleaned


def clean_query(query: str, name: str = "the query") -> str:
    """The query on one line, without the invisible characters that pasting brings."""
    if not isinstance(query, str):
        raise InputError(f"{name} is a {type(query).__name__}, not text")
    text = "".join(c for c in query if c not in "\ufeff\u200b\0")
    text = " ".join(unicodedata.normalize("NFC", text).split())
    if not text:
        raise InputError(f"{name} is empty")
    if len(text) > MAX_QUERY:
        raise InputError(f"{name} has {len(text)} characters; the limit is {MAX_QUERY}")
    if any(unicodedata.category(c) == "Cs" for c in text):
        raise InputError(f"{name} is not valid UTF-8; check the terminal's encoding")
    return text
