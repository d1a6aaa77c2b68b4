"""AgentRVOS's three questions, put to any policy through the four that it already answers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from rcot.policy.base import Episode, Policy, Turn
from rcot.policy.vlm import VLMPolicy
from rcot.runtime.errors import UnusableReplies
from rcot.trace import Box, Grounding, Presence, Proposal, Round, Scan, Step, Target, Verdict
from rcot.video import Excerpt, Frame


class Advisor:
    """A policy for one episode, which is not asked the same thing twice."""

    def __init__(self, policy: Policy) -> None:
        self.policy, self.settings, self.models = policy, policy.settings, dict(policy.models)
        self._said: dict[tuple[object, ...], Any] = {}

    def scan(self, episode: Episode) -> Scan:
        return self._once("scan", episode)

    def verify(self, episode: Episode, description: str, frame: int) -> Verdict:
        return self._once("verify", episode, description, frame)

    def reselect(self, episode: Episode, description: str, rejected: Sequence[Round]) -> Proposal:
        return self.policy.reselect(episode, description, rejected)

    def ground(self, episode: Episode, description: str, frame: int) -> Grounding:
        return self._once("ground", episode, description, frame)

    def presence(self, episode: Episode) -> Presence:
        """Whether the target is anywhere in the video."""
        with filed(episode, "presence"):
            if isinstance(self.policy, VLMPolicy) and self.policy.codec.language == "english":
                verdict = self.policy.ask(episode, Turn("presence"))
                return Presence(verdict.answer == "A", verdict.reasoning)
            scan = self.scan(episode)
            for frame in dict.fromkeys([scan.proposal.frame, *episode.frames]):
                if self.verify(episode, scan.description, frame).answer == "A":
                    return Presence(True, f"Frame {frame} shows the target.")
            return Presence(False, f"None of the {len(episode.frames)} frames shows the target.")

    def sight(self, episode: Episode, description: str, frame: int) -> tuple[Target, ...]:
        """The targets on a frame, if it shows enough to be sure of them."""
        with filed(episode, "sight"):
            if self.verify(episode, description, frame).answer == "B":
                return ()
            return self.ground(episode, description, frame).targets

    def choose(
        self,
        episode: Episode,
        description: str,
        frame: int,
        coarse: Sequence[Target],
        propagated: Sequence[Target],
    ) -> tuple[bool, str]:
        """Whether the coarse boxes are the right ones, and why.

        Each side is painted out in turn. The target is the one without which the policy says B.
        """
        with filed(episode, "choose"):
            if not coarse:
                gone = not self.ground(episode, description, frame).targets
                return gone, f"the policy finds {'no' if gone else 'a'} target"

            def shows(kept: Sequence[Target], erased: Sequence[Target]) -> bool:
                picture = painted_out(episode.video[frame], erased, kept)
                video = Excerpt(episode.video, range(len(episode.video)), {frame: picture})
                edited = replace(episode, video=video) if erased else episode
                return self.verify(edited, description, frame).answer == "A"

            if shows(propagated, coarse):
                return False, "the policy still sees the target with the coarse one painted out"
            if not shows(coarse, propagated):
                return False, "the policy sees the target in neither"
            return True, "the policy sees the target only in the coarse one"

    def _once(self, method: str, *arguments: Any) -> Any:
        if (key := (method, *arguments)) not in self._said:
            try:
                self._said[key] = getattr(self.policy, method)(*arguments)
            except UnusableReplies as error:
                self._said[key] = error
        if isinstance(self._said[key], UnusableReplies):
            raise self._said[key]
        return self._said[key]


def advise(policy: Policy) -> Advisor:
    """A policy that has better ways to answer gives its own `Advisor`, from an `advisor` method."""
    return getattr(policy, "advisor", lambda: Advisor(policy))()


@contextmanager
def filed(episode: Episode, step: Step) -> Iterator[None]:
    """File the calls that are made meanwhile under this step."""
    start = len(episode.calls)
    try:
        yield
    finally:
        episode.calls[start:] = [replace(call, step=step) for call in episode.calls[start:]]


def painted_out(picture: Frame, erased: Sequence[Target], kept: Sequence[Target]) -> Frame:
    """The picture with the `erased` boxes filled in from around them, but for the `kept` ones."""
    hole = np.zeros(picture.shape[:2], np.uint8)
    for targets, value, margin in ((erased, 1, 0.15), (kept, 0, 0.0)):
        for box in (target.box for target in targets if target.box):
            pad = margin * min(box.x1 - box.x0, box.y1 - box.y0)
            x0, y0, x1, y1 = map(round, Box(box.x0 - pad, box.y0 - pad, box.x1 + pad, box.y1 + pad))
            hole[max(y0, 0) : y1, max(x0, 0) : x1] = value
    return np.asarray(cv2.inpaint(np.ascontiguousarray(picture), hole, 3, cv2.INPAINT_NS), np.uint8)
