"""The ablations' variants of the loop, and how each one reasons about the test expressions."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rcot.data.expression import Expression
from rcot.inference import reason
from rcot.policy.base import Episode, Turn
from rcot.policy.local import LocalChat, saved_codec
from rcot.policy.vlm import VLMPolicy
from rcot.trace import Grounding, Proposal, Scan, Trace
from rcot.video import Excerpt


class Variant(VLMPolicy):
    """A model whose greedy replies are remembered, so that similar runs share them."""

    def __init__(self, model: str | Path, frames: int, grounder: str | Path | None = None) -> None:
        super().__init__(LocalChat(str(model)), codec=saved_codec(str(model)))
        self.frames, self.middle = frames, False
        self.grounder = Variant(grounder, frames) if grounder else None
        self._said: dict[tuple[Path, str, Turn], Any] = {}

    def ask(self, episode: Episode, turn: Turn, first: str | None = None) -> Any:
        if self.grounder and turn.step == "ground":
            return self.grounder.ask(episode, turn)
        if isinstance(episode.video, Excerpt):  # one of its frames has been painted on
            return super().ask(episode, turn, first)
        key = (episode.video.path, episode.query, turn)
        if key not in self._said:
            self._said[key] = super().ask(episode, turn, first)
        return self._said[key]

    def scan(self, episode: Episode) -> Scan:
        scan = super().scan(episode)
        return replace(scan, proposal=Proposal(len(episode.video) // 2)) if self.middle else scan

    def run(self, expressions: Sequence[Expression], max_rounds: int) -> list[Trace]:
        """The policy gets frames and a query, never the truth."""
        return [reason(e.open(), e.query, self, self.frames, max_rounds) for e in expressions]

    def run_on_middle_frame(self, expressions: Sequence[Expression]) -> list[Trace]:
        """It still scans the video, and has its own description to help it ground."""
        self.middle = True
        try:
            return self.run(expressions, 0)
        finally:
            self.middle = False


def oracle(expression: Expression) -> Trace:
    """No policy: the true boxes on a valid keyframe, to show the best that the tracker gives."""
    video, valid = expression.open(), expression.evidence or (0,)
    keyframe = valid[len(valid) // 2]
    return Trace(
        query=expression.query,
        outcome="found" if expression.evidence else "absent",
        video=video.info,
        keyframe=keyframe,
        grounding=Grounding(expression.targets(keyframe)),
    )
