"""The sentences from which the world's template reasoning is made."""

from collections.abc import Sequence

NOTHING = "nothing fits"


def shows(cue: str, numbers: Sequence[int]) -> str:
    """Which of the numbered frames show the cue."""
    if not numbers:
        return seen(cue, False)
    return f"the {cue} : frames {numbers[0]} to {numbers[-1]}"


def seen(cue: str, found: bool) -> str:
    return f"the {cue} : {'here' if found else 'missing'}" if cue else NOTHING
