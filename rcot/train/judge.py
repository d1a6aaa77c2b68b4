"""A rollout's reward: its format, plus the part that belongs to its step."""

from dataclasses import dataclass

import numpy as np

from rcot import rewards
from rcot.cot.samples import Task
from rcot.params import Tracker
from rcot.policy.replies import MalformedReply
from rcot.policy.vlm import VLMPolicy
from rcot.trace import Grounding
from rcot.tracking import load_tracker

PART = {"scan": "keyframe", "reselect": "keyframe", "verify": "answer", "ground": "targets"}


@dataclass(frozen=True)
class Judge:
    policy: VLMPolicy
    hungarian: bool = True
    masks: Tracker | None = None  # to match this tracker's keyframe masks instead of boxes

    def __call__(self, task: Task, text: str) -> dict[str, float]:
        """A reply that cannot be read scores 0 on both parts. Any other fault is raised."""
        codec, episode, step = self.policy.codec, task.episode(), task.turn.step
        try:
            reply = codec.parse(text, episode, task.turn, self.policy.canvas(episode, task.turn))
        except MalformedReply:
            return {"format": 0.0, PART[step]: 0.0}
        tags = ["think"] * codec.reasoning + ["description"] * (step == "scan") + ["answer"]
        score = self.targets(task, reply) if isinstance(reply, Grounding) else task.agreement(reply)
        return {"format": rewards.format_reward(text, tags), PART[step]: score}

    def targets(self, task: Task, reply: Grounding) -> float:
        match = rewards.hungarian_reward if self.hungarian else rewards.in_order_reward
        if not self.masks:
            return match(reply.targets, task.expression.targets(task.keyframe), rewards.box_score)
        tracker = load_tracker(self.masks.model, self.masks.quality)
        found = tracker.segment_frame(task.expression.open(), task.keyframe, reply.targets)
        mask = task.expression.mask(task.keyframe)
        true = [mask == number for number in np.unique(mask) if number]
        true.sort(key=lambda own: own.nonzero()[1].mean())  # left to right, as boxes are taught
        return match([found == n + 1 for n in range(len(reply.targets))], true, rewards.mask_iou)
