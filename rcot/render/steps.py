"""A trace as the steps that a reader goes through, each with its own questions and replies."""

import bisect
import re
from collections import defaultdict
from dataclasses import dataclass, replace

from rcot.policy.answers import TAGS, read_span
from rcot.trace import Answer, Call, Candidate, Correction, Finding, Target, Trace
from rcot.video import Video

Shape = Target | Candidate


@dataclass(frozen=True)
class Step:
    """`verdict` is A, B, found, absent or failed. `said` is text that no raw reply shows."""

    name: str
    frame: int | None
    verdict: str = ""
    calls: tuple[Call, ...] = ()
    said: tuple[tuple[str, str], ...] = ()
    shapes: tuple[Shape, ...] = ()
    correction: Correction | None = None
    finding: Finding | None = None


def split_steps(trace: Trace) -> list[Step]:
    """Every step that ran, in order, and then the user's corrections."""
    steps = _policy_steps(replace(trace, outcome="failed") if trace.error else trace)
    for number, each in enumerate(trace.corrections, 1):
        steps.append(Step(f"Correction {number}", each.frame, correction=each))
    return steps


def _policy_steps(trace: Trace) -> list[Step]:
    """A run that failed ends with the step that did."""
    failed = "failed" * (trace.outcome == "failed")
    if trace.is_question:
        return [Step("Answer", None, failed, trace.calls)]

    def calls(*names: str) -> tuple[Call, ...]:
        return tuple(call for call in trace.calls if call.step in names)

    steps = []
    if presence := trace.presence:
        verdict, said = "found" if presence.present else "absent", ("reasoning", presence.reasoning)
        own = calls("presence")
        shown = () if any(said[1] in call.reply for call in own) else (said,)
        steps.append(Step("Presence", None, verdict, own, shown))
        if not presence.present:
            return steps
    elif trace.settings.get("presence"):
        return [Step("Presence", None, failed, calls("presence"))]
    if trace.settings.get("coarse") != "given":
        steps += _loop(trace)
    for sighting in (each for each in trace.sightings if each.anchor):
        shapes = tuple(filter(None, sighting.targets))
        steps.append(Step("Anchor", sighting.frame, "", (), (("reason", sighting.reason),), shapes))
    stopped = failed and not (steps and steps[-1].verdict == failed)
    if trace.sightings or stopped or not steps:
        name = "Plan" if "coarse" in trace.settings else "Result"
        steps.append(Step(name, trace.keyframe, failed, calls("sight", "choose")))
    shown_calls = {id(call) for step in steps for call in step.calls}
    if others := tuple(call for call in trace.calls if id(call) not in shown_calls):
        steps.insert(len(steps) - 1, Step("Other calls", None, "", others))  # of a custom loop
    return steps


def frames_of(span: str, trace: Trace, video: Video | None = None) -> tuple[int, int] | None:
    """The first and last frame of a <time>; None if it is no span, or lies past the video's end."""
    info = trace.video
    # A folder of frames does not know the rate at which the model was shown them.
    time = video.time if video and video.fps == info.fps else lambda frame: frame / info.fps
    if not (seconds := read_span(span)) or seconds[0] >= time(info.length - 1) + 1 / info.fps:
        return None
    first = bisect.bisect_right(range(info.length), seconds[0] + 1e-6, key=time) - 1
    return first, max(first, bisect.bisect_left(range(info.length), seconds[1], key=time) - 1)


def _loop(trace: Trace) -> list[Step]:
    """RCoT-Seg's: the scan, each round, and the grounding."""
    asked: dict[str | int, list[Call]] = defaultdict(list)
    frames, waiting = [round_.frame for round_ in trace.rounds], list[Call]()
    for call in trace.calls:
        if call.step in ("scan", "ground"):
            asked[call.step].append(call)
            continue
        if call.step not in ("verify", "reselect"):
            continue
        waiting.append(call)  # a reselection belongs to the round that judges its pick
        if call.step == "verify" and (judged := set(call.frames) & set(frames)):
            asked[frames.index(min(judged))] += waiting
            waiting = []

    def step(
        name: str, key: str | int, frame: int | None, verdict: str, *shapes: Shape, **said: str
    ) -> Step:
        calls = tuple(asked[key])
        unseen = [(tag, t) for tag, t in said.items() if t and not any(t in c.reply for c in calls)]
        return Step(name, frame, verdict, calls, tuple(unseen), shapes)

    steps = []
    if scan := trace.scan:
        words = {"reasoning": scan.proposal.reasoning, "description": scan.description}
        steps.append(step("Scan", "scan", scan.proposal.frame, "", **words))
        steps += [
            Step(each.step, each.frame, said=(("finding", each.text),), finding=each)
            for each in scan.findings
        ]
    elif trace.keyframe is None and trace.outcome == "failed" and not trace.rounds:
        return [step("Scan", "scan", None, "failed")]
    for index, round_ in enumerate(trace.rounds):
        proposal, verdict = round_.proposal, round_.verdict
        weighed = [each for each in proposal.candidates if each.frame == round_.frame]
        words = {"proposal": proposal.reasoning if index else "", "reasoning": verdict.reasoning}
        steps.append(
            step(f"Round {index + 1}", index, round_.frame, verdict.answer, *weighed, **words)
        )
    if grounding := trace.grounding:
        words = {"reasoning": grounding.reasoning}
        steps.append(step("Ground", "ground", trace.keyframe, "", *grounding.targets, **words))
    elif trace.outcome != "failed":
        return steps
    elif trace.keyframe is not None:
        steps.append(step("Ground", "ground", trace.keyframe, "failed"))
    else:
        frame = next((call.frames[0] for call in waiting if call.step == "verify"), None)
        steps.append(Step(f"Round {len(frames) + 1}", frame, "failed", tuple(waiting)))
    return steps


def sections(reply: str, answer: Answer | None = None) -> list[tuple[str, str]]:
    """Each tagged part of a reply with its tag, and the text between them with none."""
    pairs, end = [], 0
    tags = (*TAGS, "description", "answer", *dict(answer.sections if answer else ()))
    section = rf"<({'|'.join(map(re.escape, tags))})>(.*?)(?:</\1>|\Z)"
    for match in re.finditer(section, reply, re.I | re.S):
        pairs += [("", reply[end : match.start()]), (match[1].lower(), match[2])]
        end = match.end()
    pairs.append(("", reply[end:]))
    return [(tag, text.strip()) for tag, text in pairs if tag or text.strip()]
