"""VideoRFT's semantic reward, for a thought about a question or for a scan's description."""

import functools
from typing import Any

from rcot import rewards
from rcot.runtime.config import Semantic
from rcot.runtime.keeping import kept
from rcot.trace import Scan
from rcot.train.rubric import Reward, RewardFunction, accuracy_reward
from rcot.train.task import Attempt


def semantic(settings: Semantic, accuracy: RewardFunction = accuracy_reward) -> Reward:
    """It is paid only where `accuracy` is above 0. SigLIP is loaded when it is first needed."""
    function = functools.partial(_reward, settings=settings, accuracy=accuracy)
    return Reward(function, steps=("scan", "answer"), optional=True)


def _reward(attempt: Attempt, settings: Semantic, accuracy: RewardFunction) -> float:
    if attempt.answer is None:
        return 0.0
    right = accuracy(attempt)
    if not right:
        return 0.0
    if isinstance(attempt.answer, Scan):
        words = attempt.answer.description
    else:
        thoughts = [text for tag, text in attempt.answer.sections if tag == "think"]
        words = rewards.described(thoughts[0]) if thoughts else ""
    if not words:
        return 0.0
    cosine = _siglip(settings.model, settings.frames).cosine(words, attempt.truth.open())
    return rewards.semantic_reward(cosine, right, settings.scale)


@kept(most=1)
def _siglip(model: str, frames: int) -> Any:
    from rcot.train.embeddings import Siglip

    return Siglip(model, frames)
