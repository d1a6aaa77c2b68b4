"""RCoT-Seg's loop: scan the video, settle on a keyframe, and ground the targets on it."""

from collections.abc import Iterator, Sequence

from rcot.loop import Run
from rcot.policy.base import Episode, Policy
from rcot.trace import Round, Scan


def locate(run: Run) -> None:
    """The whole loop. The tracker takes over from its keyframe and grounding.

    Each step goes into `run.draft` as soon as it is done, so a run that fails keeps those before.

    Args:
        run: The policy, the video and the query.

    >>> def without_verifying(run):
    ...     locate(dataclasses.replace(run, max_rounds=0))
    >>> rcot.segment("dogs.mp4", "the dog that jumps first", method=without_verifying)
    """
    draft = run.draft
    scan = run.policy.scan(run.episode)
    draft.scan = scan

    for round_ in select_keyframe(run.policy, run.episode, scan, run.max_rounds):
        draft.rounds += (round_,)
    if run.keyframe is None:
        draft.keyframe = final_keyframe(scan, draft.rounds)
    else:
        draft.keyframe = run.keyframe  # the user's own choice

    draft.grounding = run.policy.ground(run.episode, scan.description, draft.keyframe)


def select_keyframe(
    policy: Policy, episode: Episode, scan: Scan, max_rounds: int
) -> Iterator[Round]:
    """Agentic keyframe selection (AKS): judge a frame, and pick another if it is rejected.

    It yields each round, and stops at a verdict of A (accepted) or after `max_rounds`, which is
    the paper's λ.

    >>> rounds = list(select_keyframe(policy, episode, policy.scan(episode), max_rounds=3))
    """
    rejected: list[Round] = []
    for _ in range(min(max_rounds, len(episode.frames))):
        if rejected:
            proposal = policy.reselect(episode, scan.description, tuple(rejected))
        else:
            proposal = scan.proposal
        verdict = policy.verify(episode, scan.description, proposal.frame)
        round_ = Round(proposal, verdict)
        yield round_
        if verdict.answer == "A":
            return
        rejected.append(round_)


def final_keyframe(scan: Scan, rounds: Sequence[Round]) -> int:
    """The accepted frame; failing that, the best-scored rejected one, or else the first.

    The paper leaves open what follows λ rejections. Grounding still decides whether there is a
    target, because a poor view of it is no proof that it is absent.
    """
    if not rounds:
        return scan.proposal.frame
    accepted = [round_ for round_ in rounds if round_.verdict.answer == "A"]
    best = max(accepted or rounds, key=lambda round_: round_.verdict.score or 0.0)
    return best.frame
