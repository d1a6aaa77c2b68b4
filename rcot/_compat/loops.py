"""`rcot.agent.run`, and the settings that it took."""

from dataclasses import dataclass, fields
from typing import Any

from rcot.loop import Run
from rcot.recipes.agent_rvos import AgentLoop
from rcot.runtime.options import RunOptions
from rcot.video.masks import Masks

Settings = RunOptions


@dataclass(frozen=True)
class Steps(AgentLoop):
    max_rounds: int = 3
    keyframe: int | None = None


def run(
    episode: Any,
    advisor: Any,
    witness: Any,
    tracker: Any,
    steps: Steps,
    notes: dict[str, Any],
    given: Any = None,
) -> Masks:
    """AgentRVOS. Its steps are now in `rcot.recipes.agent_rvos.AgentLoop.follow`."""
    state = Run(advisor, episode, steps.max_rounds, steps.keyframe, tracker=tracker, coarse=given)
    try:
        return steps.follow(state, advisor, witness)
    finally:
        found = {each.name: getattr(state.draft, each.name) for each in fields(state.draft)}
        notes |= {name: value for name, value in found.items() if value not in (None, {})}
