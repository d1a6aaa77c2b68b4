"""RCoT-Seg's loop: scan the video, settle on a keyframe, and ground the targets on it."""

from collections.abc import Iterator, Sequence

from rcot.loop import Run
from rcot.policy.base import Episode, Policy
from rcot.trace import Round, Scan


def locate(run: Run) -> None:
    """The whole loop. The tracker takes over from its keyframe and grounding."""
    policy, episode, draft = run.policy, run.episode, run.draft
    scan = draft.scan = policy.scan(episode)
    for round_ in select_keyframe(policy, episode, scan, run.max_rounds):
        draft.rounds += (round_,)
    draft.keyframe = final_keyframe(scan, draft.rounds) if run.keyframe is None else run.keyframe
    draft.grounding = policy.ground(episode, scan.description, draft.keyframe)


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
