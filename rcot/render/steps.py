"""A trace as the steps that a reader goes through, each with its own questions and replies."""

import bisect
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from rcot.policy.answers import TAGS, read_span
from rcot.trace import (
    Answer,
    Call,
    Candidate,
    Correction,
    Finding,
    Presence,
    Round,
    Scan,
    Target,
    Trace,
)
from rcot.video import Video

Shape = Target | Candidate
MOST_BEHIND = 8  # trails that one step shows, beside those that lead


@dataclass(frozen=True)
class Step:
    """`verdict` is A, B, found, absent or failed. `said` is text that no raw reply shows.

    `shapes` are by number. `leading` and `behind` are the trails to draw, with the best first.
    """

    name: str
    frame: int | None
    verdict: str = ""
    calls: tuple[Call, ...] = ()
    said: tuple[tuple[str, str], ...] = ()
    shapes: Mapping[int, Shape] = field(default_factory=dict)
    correction: Correction | None = None
    finding: Finding | None = None
    leading: tuple[int, ...] = ()
    behind: tuple[int, ...] = ()
    round: int = 0  # its number, if it is a round of keyframe selection
    is_own: bool = False  # a step that a custom loop added


def split_steps(trace: Trace) -> list[Step]:
    """Every step that ran, in order, and then the user's corrections."""
    steps = _policy_steps(replace(trace, outcome="failed") if trace.error else trace)
    for number, correction in enumerate(trace.corrections, 1):
        steps.append(Step(f"Correction {number}", correction.frame, correction=correction))
    return steps


def _policy_steps(trace: Trace) -> list[Step]:
    """The steps before any correction. A run that failed ends with the step that failed."""
    has_failed = trace.outcome == "failed"
    last_verdict = "failed" if has_failed else ""
    if trace.is_question:
        return [Step("Answer", None, last_verdict, trace.calls)]

    steps = []
    if trace.presence:
        steps.append(_presence_step(trace.presence, _calls(trace, "presence")))
        if not trace.presence.present:
            return steps
    elif trace.settings.get("presence"):  # it was asked, and gave no answer
        return [Step("Presence", None, last_verdict, _calls(trace, "presence"))]

    if trace.settings.get("coarse") != "given":
        steps += _loop_steps(trace)
    steps += _anchor_steps(trace)

    failure_is_shown = bool(steps) and steps[-1].verdict == "failed"
    if trace.sightings or not steps or (has_failed and not failure_is_shown):
        name = "Plan" if "coarse" in trace.settings else "Result"
        steps.append(Step(name, trace.keyframe, last_verdict, _calls(trace, "sight", "choose")))

    _insert_own_steps(steps, trace)
    return steps


def _insert_own_steps(steps: list[Step], trace: Trace) -> None:
    """A loop's calls that belong to none of the `steps` get a step for each of their names."""
    order = {id(call): position for position, call in enumerate(trace.calls)}
    shown = {id(call) for step in steps for call in step.calls}
    calls_by_name: dict[str, list[Call]] = {}
    for call in trace.calls:
        if id(call) not in shown:
            calls_by_name.setdefault(call.step, []).append(call)

    for name, calls in calls_by_name.items():
        place = 0
        for index, step in enumerate(steps):
            if step.calls and order[id(step.calls[0])] < order[id(calls[0])]:
                place = index + 1
        if steps[-1].verdict == "failed":  # that stays the last
            place = min(place, len(steps) - 1)
        frame = calls[0].frames[0] if calls[0].frames else None
        steps.insert(place, Step(name.capitalize(), frame, calls=tuple(calls), is_own=True))


def _calls(trace: Trace, *step_names: str) -> tuple[Call, ...]:
    return tuple(call for call in trace.calls if call.step in step_names)


def _presence_step(presence: Presence, calls: tuple[Call, ...]) -> Step:
    verdict = "found" if presence.present else "absent"
    if _is_in_a_reply(presence.reasoning, calls):
        return Step("Presence", None, verdict, calls)
    return Step("Presence", None, verdict, calls, said=(("reasoning", presence.reasoning),))


def _anchor_steps(trace: Trace) -> list[Step]:
    steps = []
    for sighting in trace.sightings:
        if sighting.anchor:
            said = (("reason", sighting.reason),)
            targets = {n: target for n, target in enumerate(sighting.targets, 1) if target}
            steps.append(Step("Anchor", sighting.frame, said=said, shapes=targets))
    return steps


def _loop_steps(trace: Trace) -> list[Step]:
    """RCoT-Seg's steps: the scan, each round, and the grounding."""
    has_failed = trace.outcome == "failed"
    steps = []
    if trace.scan:
        steps.append(_scan_step(trace.scan, trace))
        steps += [_finding_step(finding, trace) for finding in trace.findings]
    elif has_failed and trace.keyframe is None and not trace.rounds:
        return [Step("Scan", None, "failed", _calls(trace, "scan"))]

    calls_by_round, unfinished_calls = _calls_by_round(trace)
    for index, round_ in enumerate(trace.rounds):
        step = _round_step(index, round_, tuple(calls_by_round[index]))
        steps.append(replace(step, round=index + 1, leading=_contenders(trace)))
        # A policy with a plan judges by its own figures, so no call marks the end of a round.
        if index == 0 and trace.findings and unfinished_calls and not has_failed:
            steps.append(_looking_again(tuple(unfinished_calls), trace))

    ground_calls = _calls(trace, "ground")
    if trace.grounding:
        said = _not_in_replies({"reasoning": trace.grounding.reasoning}, ground_calls)
        targets = dict(enumerate(trace.grounding.targets, 1))
        steps.append(Step("Ground", trace.keyframe, "", ground_calls, said, targets))
    elif has_failed and trace.keyframe is not None:
        steps.append(Step("Ground", trace.keyframe, "failed", ground_calls))
    elif has_failed:
        verifications = [call for call in unfinished_calls if call.step == "verify"]
        frame = verifications[0].frames[0] if verifications else None
        number = len(trace.rounds) + 1
        calls = tuple(unfinished_calls)
        steps.append(Step(f"Round {number}", frame, "failed", calls, round=number))
    return steps


def _calls_by_round(trace: Trace) -> tuple[list[list[Call]], list[Call]]:
    """The calls of each round, and those of a last round that reached no verdict.

    A reselection belongs to the round that judges the frame that it picked.
    """
    round_frames = [round_.frame for round_ in trace.rounds]
    by_round: list[list[Call]] = [[] for _ in trace.rounds]
    waiting = []
    for call in _calls(trace, "verify", "reselect"):
        waiting.append(call)
        judged_frames = set(call.frames) & set(round_frames)
        if call.step == "verify" and judged_frames:
            by_round[round_frames.index(min(judged_frames))] += waiting
            waiting = []
    return by_round, waiting


def _scan_step(scan: Scan, trace: Trace) -> Step:
    calls = _calls(trace, "scan")
    texts = {"reasoning": scan.proposal.reasoning, "description": scan.description}
    said = _not_in_replies(texts, calls)
    return Step("Scan", scan.proposal.frame, calls=calls, said=said, leading=tuple(trace.trails))


def _finding_step(finding: Finding, trace: Trace) -> Step:
    def best_first(fits: Mapping[int, float]) -> tuple[int, ...]:
        known = [number for number in fits if number in trace.trails]
        return tuple(sorted(known, key=lambda number: -finding.shares.get(number, fits[number])))

    return Step(
        finding.step,
        finding.frame,
        said=(("finding", finding.text),),
        finding=finding,
        leading=best_first(finding.kept),
        behind=best_first(finding.dropped)[:MOST_BEHIND],
    )


def _looking_again(calls: tuple[Call, ...], trace: Trace) -> Step:
    frame = calls[0].frames[0] if calls[0].frames else None
    leading = () if frame is None else _contenders(trace)
    return Step("Looking again", frame, calls=calls, leading=leading)


def _contenders(trace: Trace) -> tuple[int, ...]:
    """The trails that a round decides between: those that were chosen, and the runner-up."""
    if trace.belief is None:
        return ()
    numbers = list(trace.belief.chosen)
    if trace.belief.runner_up:
        numbers.append(trace.belief.runner_up.trail)
    return tuple(number for number in numbers if number in trace.trails)


def _round_step(index: int, round_: Round, calls: tuple[Call, ...]) -> Step:
    texts = {}
    if index > 0:  # the first proposal is the scan's, and is shown there
        texts["proposal"] = round_.proposal.reasoning
    texts["reasoning"] = round_.verdict.reasoning
    said = _not_in_replies(texts, calls)
    on_frame = [each for each in round_.proposal.candidates if each.frame == round_.frame]
    candidates = dict(enumerate(on_frame, 1))
    return Step(f"Round {index + 1}", round_.frame, round_.verdict.answer, calls, said, candidates)


def _not_in_replies(texts: Mapping[str, str], calls: Sequence[Call]) -> tuple[tuple[str, str], ...]:
    """The labelled texts that a reader would not already see in these calls' replies."""
    unseen = []
    for label, text in texts.items():
        if text and not _is_in_a_reply(text, calls):
            unseen.append((label, text))
    return tuple(unseen)


def _is_in_a_reply(text: str, calls: Sequence[Call]) -> bool:
    return any(text in call.reply for call in calls)


def frames_of(span: str, trace: Trace, video: Video | None = None) -> tuple[int, int] | None:
    """The first and last frame of a <time>; None if it is no span, or lies past the video's end."""
    info = trace.video

    def time_of(frame: int) -> float:
        # A folder of frames does not know the rate at which the model was shown them.
        if video and video.fps == info.fps:
            return video.time(frame)
        return frame / info.fps

    seconds = read_span(span)
    if not seconds:
        return None
    start, end = seconds
    video_end = time_of(info.length - 1) + 1 / info.fps
    if start >= video_end:
        return None
    first = bisect.bisect_right(range(info.length), start + 1e-6, key=time_of) - 1
    last = bisect.bisect_left(range(info.length), end, key=time_of) - 1
    return first, max(first, last)


def sections(reply: str, answer: Answer | None = None) -> list[tuple[str, str]]:
    """A reply's parts, as (tag, text). Text outside any tag has the tag ""."""
    tags = [*TAGS, "description", "answer"]
    if answer:
        tags += [tag for tag, _ in answer.sections]
    any_tag = "|".join(map(re.escape, tags))
    section = rf"<({any_tag})>(.*?)(?:</\1>|\Z)"  # a reply that was cut off has no closing tag
    parts = []
    end = 0
    for match in re.finditer(section, reply, re.IGNORECASE | re.DOTALL):
        parts.append(("", reply[end : match.start()]))
        parts.append((match[1].lower(), match[2]))
        end = match.end()
    parts.append(("", reply[end:]))
    return [(tag, text.strip()) for tag, text in parts if tag or text.strip()]
