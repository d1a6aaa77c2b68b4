"""AgentRVOS's three questions, answered through the four methods that every policy has."""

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

ERASE_MARGIN = 0.15  # around a box that is painted out, as a share of its shorter side


class Advisor:
    """Wraps a policy for one episode, and adds AgentRVOS's `presence`, `sight` and `choose`.

    It remembers the replies to `scan`, `verify` and `ground`, so nothing is asked twice. A policy
    that has better ways to answer can return a subclass from an `advisor` method.

    Args:
        policy: Who answers. Its verdict on a frame is A to accept it, or B to reject it.

    >>> Advisor(policy).presence(episode).present
    True
    """

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.settings = policy.settings
        self.models = dict(policy.models)
        self._replies: dict[tuple[object, ...], Any] = {}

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

            # Any other policy is asked about each frame, beginning with the one that it proposes.
            scan = self.scan(episode)
            other_frames = [frame for frame in episode.frames if frame != scan.proposal.frame]
            for frame in [scan.proposal.frame, *other_frames]:
                if self.verify(episode, scan.description, frame).answer == "A":
                    return Presence(True, f"Frame {frame} shows the target.")
            return Presence(False, f"None of the {len(episode.frames)} frames shows the target.")

    def sight(self, episode: Episode, description: str, frame: int) -> tuple[Target, ...]:
        """The targets on a frame; none unless it shows enough to be sure of them."""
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
        """Whether the coarse boxes are right and the propagated ones are wrong, and why.

        Each track's boxes are painted out in turn. The target is in those without which the
        policy rejects the frame.
        """

        def sees_target(kept: Sequence[Target], erased: Sequence[Target]) -> bool:
            shown = episode
            if erased:
                picture = painted_out(episode.video[frame], erased, kept)
                video = Excerpt(episode.video, range(len(episode.video)), {frame: picture})
                shown = replace(episode, video=video)
            return self.verify(shown, description, frame).answer == "A"

        with filed(episode, "choose"):
            if not coarse:  # the coarse track says that the target is not on this frame
                if self.ground(episode, description, frame).targets:
                    return False, "the policy finds a target"
                return True, "the policy finds no target"
            if sees_target(kept=propagated, erased=coarse):
                return False, "the policy still sees the target with the coarse one painted out"
            if not sees_target(kept=coarse, erased=propagated):
                return False, "the policy sees the target in neither"
            return True, "the policy sees the target only in the coarse one"

    def _once(self, method: str, *arguments: Any) -> Any:
        """Call the policy's method, or repeat what that call gave before, even if it failed."""
        key = (method, *arguments)
        if key not in self._replies:
            try:
                self._replies[key] = getattr(self.policy, method)(*arguments)
            except UnusableReplies as error:
                self._replies[key] = error
        reply = self._replies[key]
        if isinstance(reply, UnusableReplies):
            raise reply
        return reply


def advise(policy: Policy) -> Advisor:
    """The `Advisor` from the policy's `advisor` method, or the plain one if it has none."""
    if hasattr(policy, "advisor"):
        return policy.advisor()
    return Advisor(policy)


@contextmanager
def filed(episode: Episode, step: Step) -> Iterator[None]:
    """In the trace, label the calls that are made inside the `with` block as this step's."""
    start = len(episode.calls)
    try:
        yield
    finally:
        episode.calls[start:] = [replace(call, step=step) for call in episode.calls[start:]]


def painted_out(picture: Frame, erased: Sequence[Target], kept: Sequence[Target]) -> Frame:
    """The picture with the `erased` boxes inpainted, except where they overlap `kept` ones."""
    hole = np.zeros(picture.shape[:2], np.uint8)
    for target in erased:
        if target.box:
            hole[_region(target.box, ERASE_MARGIN)] = 1
    for target in kept:
        if target.box:
            hole[_region(target.box, margin=0.0)] = 0
    inpainted = cv2.inpaint(
        np.ascontiguousarray(picture), hole, inpaintRadius=3, flags=cv2.INPAINT_NS
    )
    return np.asarray(inpainted, np.uint8)


def _region(box: Box, margin: float) -> tuple[slice, slice]:
    """The rows and columns of the box, grown by that share of its shorter side."""
    pad = margin * min(box.x1 - box.x0, box.y1 - box.y0)
    rows = slice(max(round(box.y0 - pad), 0), round(box.y1 + pad))
    columns = slice(max(round(box.x0 - pad), 0), round(box.x1 + pad))
    return rows, columns
