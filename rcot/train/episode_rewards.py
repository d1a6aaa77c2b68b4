"""Rewards and costs for whole episodes. Each is a function of a `FinishedEpisode`."""

from statistics import fmean

from rcot import metrics, rewards
from rcot.data.real import RealExpression
from rcot.runtime.errors import InputError
from rcot.train.episodes import FinishedEpisode


def j_and_f(episode: FinishedEpisode) -> float:
    """From 0 to 1: the J&F of the episode's masks, as `rcot eval` scores it. It needs a tracker.

    Args:
        episode: A finished run on an expression.

    >>> tracker = {"model": "facebook/sam2.1-hiera-tiny", "quality": "draft"}
    >>> episodes = rcot.Episodes({"JF": j_and_f}, tracker=tracker)
    """
    expression = episode.truth
    names = expression.names()
    scores = []
    for frame, truth in zip(expression.labelled(), expression.truth(), strict=True):
        mask = episode.masks[frame] > 0
        if isinstance(expression, RealExpression):
            mask = expression.comparable(mask, truth, names[frame])
        j, f = metrics.j_and_f([truth], [mask])
        scores.append((j[0] + f[0]) / 2)
    return fmean(scores)


def keyframe_iou(episode: FinishedEpisode) -> float:
    """From 0 to 1: the IoU of the boxes on the keyframe, which `rcot eval` calls `box_iou`.

    It needs no tracker. Finding nothing scores 1 only if the whole video has no target.

    Args:
        episode: A finished run on an expression.

    >>> episodes = rcot.Episodes({"iou": keyframe_iou})
    """
    expression = episode.truth
    trace = episode.trace
    if trace.outcome == "absent":
        return float(not expression.has_target)
    if trace.keyframe is None or trace.grounding is None:
        raise InputError("keyframe_iou needs a loop that sets a keyframe and a grounding")
    if trace.keyframe not in expression.labelled():
        raise InputError(
            f"{expression.video} has no true mask on frame {trace.keyframe}, which keyframe_iou "
            "needs; reward j_and_f on data with unlabelled frames"
        )
    true = expression.targets(trace.keyframe)
    if not true:
        return 0.0
    return rewards.hungarian_reward(trace.grounding.targets, true, rewards.box_iou)


def looks(episode: FinishedEpisode) -> float:
    """How many of the episode's prompts had a picture. With a negative weight, it is a cost.

    RCoT-Seg's loop takes three if it accepts its first keyframe, and two for each further round.

    Args:
        episode: A finished run.

    >>> cost = rcot.Reward(looks, weight=-0.02)
    """
    return sum(reply.prompt.image_tokens > 0 for reply in episode.replies)


def image_tokens(episode: FinishedEpisode) -> float:
    """How many tokens the pictures took, in all the episode's prompts together.

    Args:
        episode: A finished run.

    >>> cost = rcot.Reward(image_tokens, weight=-1e-4)
    """
    return sum(reply.prompt.image_tokens for reply in episode.replies)
