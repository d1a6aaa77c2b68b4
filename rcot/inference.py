"""A video and a sentence in, masks and a trace out."""

import operator
import os
import time
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rcot import __version__, aks
from rcot.errors import InputError, PolicyError
from rcot.files import replace_results
from rcot.masks import Masks
from rcot.policy import load_policy
from rcot.policy.base import Episode, Policy
from rcot.policy.vlm import VLMPolicy
from rcot.render.overlay import write_overlay
from rcot.render.page import render_traces
from rcot.render.runs import open_trace
from rcot.settings import FRAMES, Settings
from rcot.trace import Round, Trace, VideoInfo, remember
from rcot.tracking import load_tracker, track
from rcot.video import Video, as_video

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
) -> Result:
    """Find what `query` means in the video, and track it.

    `policy` is a `Policy` or a spec for `load_policy`. The policy sees `frames` frames, spread
    evenly (by default as many as in its training, or 12), and judges at most `max_rounds` of them
    (λ); 0 trusts its first proposal. `keyframe` overrules its choice.
    Bad input raises `InputError`. A policy that cannot answer gives the outcome `failed`.
    """
    settings = Settings(method, quality, os.fspath(tracker), frames, max_rounds)
    query, video = clean_query(query), as_video(video)
    if keyframe is not None and not 0 <= (keyframe := operator.index(keyframe)) < len(video):
        raise InputError(f"{video.path} has {len(video)} frames, so no frame {keyframe}")
    if not isinstance(policy, Policy):
        policy = load_policy(policy)
    sam2 = load_tracker(settings.tracker, quality)  # now, so that a wrong name costs no reasoning

    trace = reason(video, query, policy, frames, max_rounds, keyframe)
    started, masks = time.perf_counter(), Masks(video)
    if trace.grounding:
        targets = trace.grounding.targets
        masks = track(
            video, keyframe=trace.keyframe, boxes=targets, quality=quality, tracker=tracker
        )
    trace = replace(
        trace,
        visible=masks.visible(),
        settings=vars(settings)
        | {"quality": sam2.quality, "device": str(sam2.device), "rcot": __version__}
        | trace.settings,
        models=trace.models | sam2.models,
        timings=trace.timings | {"tracking": time.perf_counter() - started},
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
    """Everything that comes before tracking. A `chosen` keyframe is not judged."""
    frames = frames or usual_frames(policy)
    sampled, settings = list(video.sample(frames)), dict[str, Any]()
    if chosen is not None:  # a policy grounds only on a frame that it has scanned
        sampled[min(range(len(sampled)), key=lambda i: abs(sampled[i] - chosen))] = chosen
        max_rounds, settings = 0, {"keyframe": chosen}
    episode = Episode(video, query, tuple(sampled))
    rounds: list[Round] = []
    scan = keyframe = grounding = error = None
    started = time.perf_counter()
    try:
        scan = policy.scan(episode)
        for round_ in aks.select_keyframe(policy, episode, scan, max_rounds):
            rounds.append(round_)  # one by one, so that those before a failure are kept
        keyframe = aks.final_keyframe(scan, rounds) if chosen is None else chosen
        grounding = policy.ground(episode, scan.description, keyframe)
    except PolicyError as failure:
        error = str(failure)
    return Trace(
        query=query,
        outcome="failed" if grounding is None else "found" if grounding.targets else "absent",
        error=error,
        video=VideoInfo(str(video.path), len(video), video.width, video.height, video.fps),
        frames=episode.frames,
        scan=scan,
        rounds=tuple(rounds),
        keyframe=keyframe,
        grounding=grounding,
        calls=tuple(episode.calls),
        settings={"frames": frames, "max_rounds": max_rounds, "policy": policy.settings} | settings,
        models=policy.models,
        timings={"reasoning": time.perf_counter() - started},
    )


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
