"""A trace as the steps that a reader goes through, each with its own questions and replies."""

import re
from collections import defaultdict
from dataclasses import dataclass

from rcot.trace import Call, Candidate, Target, Trace

Shape = Target | Candidate

_SECTION = re.compile(r"<(think|description|answer)>(.*?)(?:</\1>|\Z)", re.I | re.S)


@dataclass(frozen=True)
class Step:
    """`verdict` is A, B or failed. `said` has the parsed text that no raw reply shows."""

    name: str
    frame: int | None
    verdict: str = ""
    calls: tuple[Call, ...] = ()
    said: tuple[tuple[str, str], ...] = ()
    shapes: tuple[Shape, ...] = ()


def split_steps(trace: Trace) -> list[Step]:
    """The scan, each round, and the grounding; a run that failed ends with the step that did."""
    asked: dict[str | int, list[Call]] = defaultdict(list)
    frames, waiting = [round_.frame for round_ in trace.rounds], list[Call]()
    for call in trace.calls:
        if call.step in ("scan", "ground"):
            asked[call.step].append(call)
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
    elif trace.keyframe is None:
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
    elif trace.keyframe is not None:
        steps.append(step("Ground", "ground", trace.keyframe, "failed"))
    else:
        frame = next((call.frames[0] for call in waiting if call.step == "verify"), None)
        steps.append(Step(f"Round {len(frames) + 1}", frame, "failed", tuple(waiting)))
    return steps


def sections(reply: str) -> list[tuple[str, str]]:
    """Each tagged part of a reply with its tag, and the text between them with none."""
    pairs, end = [], 0
    for match in _SECTION.finditer(reply):
        pairs += [("", reply[end : match.start()]), (match[1].lower(), match[2])]
        end = match.end()
    pairs.append(("", reply[end:]))
    return [(tag, text.strip()) for tag, text in pairs if tag or text.strip()]
