"""What an inference loop is given, and how a run of one becomes a trace."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from rcot.policy.base import Ask, Episode, Policy
from rcot.runtime.errors import InputError, PolicyError
from rcot.runtime.options import RunOptions
from rcot.trace import Draft, Outcome, Trace
from rcot.video.masks import Layer, Masks

if TYPE_CHECKING:  # it brings torch, which an early error should not wait for
    from rcot.tracking.base import Tracker


@dataclass(frozen=True)
class Run:
    """One query on one video. It holds no truth.

    A loop is a function of this that asks the `policy`, and writes what it finds into the `draft`.
    To segment, it sets `keyframe` and `grounding`, which are then tracked; or it returns `Masks` of
    its own. To answer a `question`, it sets `answer`.

    Args:
        policy: Who answers the loop's questions.
        episode: The video, the query, and the frames to scan.
        max_rounds: The most keyframes that the policy may judge.
        keyframe: A frame that the user chose, in place of the policy's.
        question: The question's options and type, in a run of `ask`.
        tracker: For a loop that makes masks of its own. None where nothing is tracked.
        presence_policy: Judges whether the target is there, in the policy's place.
        coarse: Another model's track, as a mask for each frame.
        draft: What the loop has found so far, which becomes the trace.

    >>> def last_frame(run):
    ...     run.draft.keyframe = run.episode.frames[-1]
    ...     run.draft.grounding = run.policy.ground(run.episode, "", run.draft.keyframe)
    """

    policy: Policy
    episode: Episode
    max_rounds: int = RunOptions.max_rounds
    keyframe: int | None = None
    question: Ask | None = None
    tracker: "Tracker | None" = None
    presence_policy: Policy | None = None
    coarse: Layer | None = None
    draft: Draft = field(default_factory=Draft)


Loop = Callable[[Run], Masks | None]


def run_loop(loop: Loop, run: Run, settings: dict[str, Any]) -> tuple[Trace, Masks | None]:
    """The trace, and the masks if the loop made them. A policy that cannot answer has `failed`."""
    started = time.perf_counter()
    masks = None
    error = None
    try:
        masks = loop(run)
    except PolicyError as failure:
        error = str(failure)
    seconds = time.perf_counter() - started

    drafted = {each.name: getattr(run.draft, each.name) for each in fields(Draft)}
    drafted["settings"] = settings | {"policy": run.policy.settings} | run.draft.settings
    drafted["models"] = run.policy.models | run.draft.models
    trace = Trace(
        query=run.episode.query,
        outcome="failed" if error is not None else _outcome(run, masks),
        error=error,
        video=run.episode.video.info,
        frames=run.episode.frames,
        options=run.question.options if run.question else (),
        calls=tuple(run.episode.calls),
        timings={"reasoning" if masks is None else "all steps": seconds},
        **drafted,
    )
    return trace, masks


def _outcome(run: Run, masks: Masks | None) -> Outcome:
    draft = run.draft
    if run.question:
        if not draft.answer:
            raise InputError("the loop set no draft.answer, so it cannot answer questions")
        return "answered"
    grounding = draft.grounding
    has_targets = grounding is not None and bool(grounding.targets or grounding.elsewhere)
    if masks is None:
        if grounding is None or (has_targets and draft.keyframe is None):
            raise InputError(
                "the loop must set draft.keyframe and draft.grounding, or return Masks"
            )
    elif not isinstance(masks, Masks):
        raise InputError(f"the loop returned a {type(masks).__name__}, not Masks or None")
    elif masks.visible():
        has_targets = True
    if not has_targets:
        return "absent"
    if grounding and grounding.belief and grounding.belief.doubts:
        return "unsure"
    return "found"
