"""Training on whole episodes: a recipe's choice of it, and what its rewards are given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from rcot.policy.chat import Message
from rcot.runtime.config import Tracker, checked
from rcot.runtime.errors import InputError
from rcot.runtime.options import RunOptions
from rcot.trace import Trace
from rcot.tracking import check_prompts, load_tracker
from rcot.train.rubric import Rubric, as_reward, is_finite
from rcot.train.task import Attempt, Task
from rcot.video import Video
from rcot.video.masks import Masks

FAILURE = "failure"  # the name of a failed episode's one reward


@dataclass(frozen=True, eq=False)
class EncodedMessage:
    """A message that the model was asked, with its `inputs` as the model takes them."""

    message: Message
    inputs: Any
    image_tokens: int

    @property
    def length(self) -> int:
        return self.inputs["input_ids"].shape[1]


@dataclass(frozen=True, eq=False)
class SampledReply:
    """One reply of an episode. `ids` are its tokens as they were sampled."""

    prompt: EncodedMessage
    ids: tuple[int, ...]


@dataclass(eq=False, repr=False)
class FinishedEpisode:
    """What an episode's reward is given: one whole run of a loop, and the truth.

    Its `masks` are tracked when they are first read, so a reward that needs none costs no tracking.

    Args:
        truth: The expression or question, with its true masks or answer.
        trace: All that happened, as inference would record it.
        video: The video that it ran on.
        replies: Every reply that the model sampled, in order.
        attempts: Those replies as a step's reward is given them.
        tracker: Makes the masks.
        made_masks: The masks, if the loop or a reward has made them.

    >>> def one_target(episode):
    ...     return max(mask.max() for mask in episode.masks) == 1
    """

    truth: Any
    trace: Trace
    video: Video
    replies: Sequence[SampledReply] = ()
    attempts: Sequence[Attempt] = ()
    tracker: Tracker | None = None
    made_masks: Masks | None = None

    @property
    def masks(self) -> Masks:
        """Those that `segment` would give."""
        if self.made_masks is None:
            self.made_masks = self._track()
        return self.made_masks

    def _track(self) -> Masks:
        if self.tracker is None:
            raise InputError("a reward reads an episode's masks, so Episodes needs a tracker")
        if not self.trace.has_targets or not self.trace.grounding:
            return Masks(self.video)
        tracker = load_tracker(self.tracker.model, self.tracker.quality)
        prompts = check_prompts(self.trace.prompts, self.video)
        return tracker.track(self.video, prompts, self.trace.grounding.encounters)


@dataclass(frozen=True)
class Episodes:
    """A recipe's `episodes`: GRPO samples whole runs of its loop, and rewards each as a whole.

    Args:
        rewards: Functions of a `FinishedEpisode`, by name, which are summed. A `Reward` adds a
            weight, which is negative for a cost.
        step_rewards: Whether the recipe's rewards for single replies count too. Each adds its mean
            over the replies that it scores, so that more replies do not earn more.
        failure: The whole reward of an episode that fails. Keep it below what a wrong answer gets.
        max_rounds: The most keyframes that the model may judge in training (λ).
        tracker: Its `model` and `quality`, if a reward reads masks or the loop makes its own.

    >>> episodes = Episodes({"iou": keyframe_iou, "looks": Reward(looks, weight=-0.02)})
    >>> recipe = RCOT_SEG.but(episodes=episodes)
    """

    rewards: Mapping[str, Callable[[FinishedEpisode], float]] = field(default_factory=dict)
    step_rewards: bool = True
    failure: float = -1.0
    max_rounds: int = RunOptions.max_rounds
    tracker: Tracker | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.rewards, Mapping):
            raise InputError('the rewards of Episodes need names, as in {"iou": keyframe_iou}')
        for name, function in self.rewards.items():
            if as_reward(function).steps:
                raise InputError(f"the reward {name} is for whole episodes, so it has no steps")
        if not is_finite(self.failure):
            raise InputError(f"a failure's reward is a finite number, not {self.failure!r}")
        RunOptions(max_rounds=self.max_rounds)
        if self.tracker is not None:
            object.__setattr__(self, "tracker", checked(Tracker, self.tracker, "the tracker"))

    def names(self, step_rewards: Sequence[str]) -> list[str]:
        """The names of all that an episode can earn, given those of the recipe's own rewards."""
        names = list(self.rewards)
        if self.step_rewards:
            names += step_rewards
        if not names:
            raise InputError("these episodes have no reward")
        names.append(FAILURE)
        for name in names:
            if names.count(name) > 1:
                raise InputError(f"these episodes have two rewards named {name}; rename your own")
        return names

    def check(self, tasks: Sequence[Task]) -> None:
        """Refuse to train on nothing, or with a tracker that cannot be loaded."""
        if not tasks:
            raise InputError("there is nothing to train on: no examples were given")
        if self.tracker:
            load_tracker(self.tracker.model, self.tracker.quality)

    def judge(self, episode: FinishedEpisode, rubric: Rubric) -> dict[str, float]:
        """The episode's weighted rewards. The `rubric` has those for single replies."""
        if episode.trace.outcome == "failed":
            return {FAILURE: self.failure}
        earned = {}
        for name, function in self.rewards.items():
            reward = as_reward(function)
            score = reward(episode)
            if not is_finite(score):  # trl would take None or NaN for "does not apply"
                raise ValueError(f"the reward {name} gave {score!r} for {episode.trace!r}")
            earned[name] = reward.weight * float(score)

        if self.step_rewards:
            by_reply = [rubric.scores(attempt) for attempt in episode.attempts]
            for name, reward in rubric.rewards.items():
                values = [scores[name] for scores in by_reply if name in scores]
                if values:
                    earned[name] = reward.weight * fmean(values)
        return earned
