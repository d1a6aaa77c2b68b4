"""A video and a sentence in, masks and a trace out."""

import operator
import os
import time
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rcot import __version__, agent, aks
from rcot.errors import InputError, PolicyError
from rcot.files import replace_results
from rcot.masks import Masks
from rcot.policy import load_policy
from rcot.policy.advice import advise
from rcot.policy.base import Episode, Policy
from rcot.policy.vlm import VLMPolicy
from rcot.render.overlay import write_overlay
from rcot.render.page import render_traces
from rcot.render.runs import open_trace
from rcot.scoring.predictions import open_coarse
from rcot.settings import FRAMES, Settings, Steps
from rcot.trace import Trace, remember
from rcot.tracking import load_tracker, track
from rcot.video import Video, as_video

if TYPE_CHECKING:  # it brings torch, which an early error should not wait for
    from rcot.tracking.base import Tracker

MAX_QUERY = 2000  # characters
OUTPUTS = ("masks", "overlay.mp4", "trace.html", "trace.json")


@dataclass(frozen=True)
class Result:
    """`masks` are all empty unless `trace.outcome` is `found`."""

    video: Video
    masks: Masks
    trace: Trace

    @property
    def answer(self) -> str | None:
        """For a question: the letter, number or text; None if the run failed."""
        return self.trace.answer.value if self.trace.answer else None

    def save(self, out: str | os.PathLike[str]) -> None:
        """Write masks/, overlay.mp4, trace.html and trace.json, replacing all four or none.

        A failed run writes its trace alone: empty masks would read as "absent". So does a question.
        """
        with replace_results(Path(out), OUTPUTS, inputs=[self.video.path]) as staging:
            if self.trace.outcome in ("found", "absent"):
                self.masks.save(staging / "masks")
                write_overlay(staging / "overlay.mp4", self.video, self.masks)
            page = render_traces([open_trace(self)])
            (staging / "trace.html").write_text(page, encoding="utf-8")
            (staging / "trace.json").write_text(self.trace.to_json(), encoding="utf-8")


def segment(
    video: Video | str | os.PathLike[str],
    query: str,
    *,
    method: str = Settings.method,
    policy: Policy | str | os.PathLike[str] = "auto",
    quality: str | None = Settings.quality,
    tracker: str | os.PathLike[str] = Settings.tracker,
    frames: int | None = Settings.frames,
    max_rounds: int = Settings.max_rounds,
    keyframe: int | None = None,
    presence: bool | None = None,
    presence_policy: Policy | str | os.PathLike[str] | None = None,
    anchors: int | None = None,
    critic_rounds: int | None = None,
    coarse: Any = None,
) -> Result:
    """Find what `query` means in the video, and track it.

    `policy` is a `Policy` or a spec for `load_policy`. The policy sees `frames` frames, spread
    evenly (by default as many as in its training, or 12), and judges at most `max_rounds` of them
    (λ); 0 trusts its first proposal. `keyframe` overrules its choice.

    `presence`, `anchors` and `critic_rounds` are AgentRVOS's steps, which either method can have.
    `presence_policy` judges presence in the policy's place. `coarse` is another model's track:
    a mask for each frame, a folder of them, or Sa2VA's results.json.

    Bad input raises `InputError`. A policy that cannot answer gives the outcome `failed`.
    """
    if presence_policy is not None and presence is None:
        presence = True
    more = (presence, anchors, critic_rounds)
    settings = Settings(method, quality, os.fspath(tracker), frames, max_rounds, *more)
    query, video = clean_query(query), as_video(video)
    if keyframe is not None and not 0 <= (keyframe := operator.index(keyframe)) < len(video):
        raise InputError(f"{video.path} has {len(video)} frames, so no frame {keyframe}")
    given = None if coarse is None else open_coarse(coarse, video, query)
    policy, witness = as_policy(policy), presence_policy and as_policy(presence_policy)
    sam2 = load_tracker(settings.tracker, quality)  # now, so that a wrong name costs no reasoning

    steps = replace(settings.steps, keyframe=keyframe)
    if steps.presence or steps.looks_around or given is not None:
        trace, masks = follow(video, query, policy, sam2, frames, steps, witness or None, given)
    else:
        trace = reason(video, query, policy, frames, max_rounds, keyframe)
        started, targets = time.perf_counter(), trace.grounding.targets if trace.grounding else ()
        prompts = {trace.keyframe or 0: targets}
        masks = track(video, prompts=prompts, quality=quality, tracker=tracker)
        trace = replace(trace, timings=trace.timings | {"tracking": time.perf_counter() - started})
    trace = replace(
        trace,
        visible=masks.visible(),
        settings=vars(settings)
        | {"quality": sam2.quality, "device": str(sam2.device), "rcot": __version__}
        | trace.settings,
        models=trace.models | sam2.models,
    )
    # A video with a file is opened again when it is shown, or a list of traces would hold them all.
    remember(trace, masks=masks, **({} if video.path.exists() else {"video": video}))
    return Result(video, masks, trace)


def reason(
    video: Video,
    query: str,
    policy: Policy,
    frames: int | None,
    max_rounds: int,
    chosen: int | None = None,
) -> Trace:
    """RCoT-Seg up to its tracking. A `chosen` keyframe is not judged."""
    episode, trace = _begin(video, query, policy, frames, max_rounds, chosen)
    notes, started = dict[str, Any](), time.perf_counter()
    try:
        aks.locate(policy, episode, trace.settings["max_rounds"], chosen, notes)
    except PolicyError as failure:
        notes["error"] = str(failure)
    return _end(trace, episode, notes, {"reasoning": time.perf_counter() - started})


def follow(
    video: Video,
    query: str,
    policy: Policy,
    tracker: "Tracker",
    frames: int | None,
    steps: Steps,
    witness: Policy | None = None,
    given: Any = None,
) -> tuple[Trace, Masks]:
    """AgentRVOS, or as many of its `steps` as are switched on."""
    episode, trace = _begin(video, query, policy, frames, steps.max_rounds, steps.keyframe)
    steps, advisor = replace(steps, max_rounds=trace.settings["max_rounds"]), advise(policy)
    judge = advisor if witness in (None, policy) else advise(witness or policy)
    notes, started, masks = dict[str, Any](), time.perf_counter(), Masks(video)
    try:
        masks = agent.run(episode, advisor, judge, tracker, steps, notes, given)
    except PolicyError as failure:
        notes["error"] = str(failure)
    used = {name: getattr(steps, name) for name in ("presence", "anchors", "critic_rounds")}
    used |= {"coarse": "the policy's" if given is None else "given"}
    used |= {"presence_policy": witness.settings} if witness else {}
    notes |= {"settings": trace.settings | used, "models": advisor.models | judge.models}
    notes["visible"] = masks.visible()
    return _end(trace, episode, notes, {"all steps": time.perf_counter() - started}), masks


def _begin(
    video: Video, query: str, policy: Policy, frames: int | None, rounds: int, chosen: int | None
) -> tuple[Episode, Trace]:
    frames = frames or usual_frames(policy)
    sampled = list(video.sample(frames))
    settings = {"frames": frames, "max_rounds": rounds, "policy": policy.settings}
    if chosen is not None:  # a policy grounds only on a frame that it has scanned
        sampled[min(range(len(sampled)), key=lambda i: abs(sampled[i] - chosen))] = chosen
        settings |= {"max_rounds": 0, "keyframe": chosen}
    return Episode(video, query, tuple(sampled)), Trace(
        query=query,
        outcome="failed",
        video=video.info,
        frames=tuple(sampled),
        settings=settings,
        models=policy.models,
    )


def _end(trace: Trace, episode: Episode, notes: dict[str, Any], timings: dict[str, float]) -> Trace:
    if "error" not in notes:
        notes["outcome"] = "found" if notes["grounding"].targets else "absent"
    return replace(trace, **notes, calls=tuple(episode.calls), timings=timings)


def as_policy(policy: Policy | str | os.PathLike[str]) -> Policy:
    return policy if isinstance(policy, Policy) else load_policy(policy)


def usual_frames(policy: Policy) -> int:
    """As many frames as the policy scanned in training, if rcot trained it."""
    return (policy.codec.frames if isinstance(policy, VLMPolicy) else None) or FRAMES


def clean_query(query: str, name: str = "the query") -> str:
    """The query on one line, without the invisible characters that pasting brings."""
    text = "".join(c for c in query if c not in "\ufeff\u200b\0")
    text = " ".join(unicodedata.normalize("NFC", text).split())
    if not text:
        raise InputError(f"{name} is empty")
    if len(text) > MAX_QUERY:
        raise InputError(f"{name} has {len(text)} characters; the limit is {MAX_QUERY}")
    if any(unicodedata.category(c) == "Cs" for c in text):
        raise InputError(f"{name} is not valid UTF-8; check the terminal's encoding")
    return text
