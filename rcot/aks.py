"""RCoT-Seg's loop: scan the video, settle on a keyframe, and ground the targets on it."""

from collections.abc import Iterator, Sequence
from typing import Any

from rcot.policy.base import Episode, Policy
from rcot.trace import Round, Scan


def locate(
    policy: Policy, episode: Episode, max_rounds: int, chosen: int | None, notes: dict[str, Any]
) -> None:
    """The whole loop. A `chosen` keyframe overrules the policy's.

    Each finding goes into `notes`, as a field of the trace, so that a failed run has them too.
    """
    scan = notes["scan"] = policy.scan(episode)
    notes["rounds"] = ()
    for round_ in select_keyframe(policy, episode, scan, max_rounds):
        notes["rounds"] += (round_,)
    notes["keyframe"] = final_keyframe(scan, notes["rounds"]) if chosen is None else chosen
    notes["grounding"] = policy.ground(episode, scan.description, notes["keyframe"])


def select_keyframe(
    policy: Policy, episode: Episode, scan: Scan, max_rounds: int
) -> Iterator[Round]:
    """Agentic keyframe selection (AKS): judge and pick again, until A or λ = `max_rounds`."""
    rejected: list[Round] = []
    for _ in range(min(max_rounds, len(episode.frames))):
        if rejected:
            proposal = policy.reselect(episode, scan.description, tuple(rejected))
        else:
            proposal = scan.proposal
        verdict = policy.verify(episode, scan.description, proposal.frame)
        yield (latest := Round(proposal, verdict))
        if verdict.answer == "A":
            return
        rejected.append(latest)


def final_keyframe(scan: Scan, rounds: Sequence[Round]) -> int:
    """The accepted frame; failing that, the best-scored rejected one, or else the first.

    The paper leaves open what follows λ rejections. Grounding still decides whether there is a
    target, because a poor view of it is no proof that it is absent.
    """
    if not rounds:
        return scan.proposal.frame
    return max(rounds, key=lambda r: (r.verdict.answer == "A", r.verdict.score or 0.0)).frame
