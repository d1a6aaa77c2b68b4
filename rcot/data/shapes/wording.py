"""The sentences from which the world's template reasoning is made."""

import bisect
from collections.abc import Sequence

from rcot.data.shapes.scene import SIZE, Scene
from rcot.policy.nano import GRID

NOTHING = "nothing fits"


def numbers_of(scanned: Sequence[int], frames: Sequence[int]) -> list[int]:
    """The numbers of the scanned frames, from 1, that are among these frames or enclose one."""
    enclosing = set()
    for frame in frames:
        enclosing.add(bisect.bisect_right(scanned, frame))  # the last that is not later
        enclosing.add(bisect.bisect_left(scanned, frame) + 1)  # the first that is not earlier
    return sorted(enclosing)


def shows(cue: str, numbers: Sequence[int]) -> str:
    """Which of the numbered frames show the cue."""
    if not numbers:
        return seen(cue, False)
    return f"the {cue} : frames {numbers[0]} to {numbers[-1]}"


def perhaps(cue: str, numbers: Sequence[int]) -> str:
    """As `shows`, for a cue that the scan cannot make out."""
    if not numbers:
        return seen(cue, False)
    return f"the {cue} : perhaps frames {numbers[0]} to {numbers[-1]}"


def seen(cue: str, is_here: bool) -> str:
    """Whether one frame shows the cue."""
    if not cue:
        return NOTHING
    return f"the {cue} : {'here' if is_here else 'missing'}"


def hops(scene: Scene, path: Sequence[int], ways: Sequence[str], frame: int) -> str:
    """What follows "here" in a query of several hops: where each thing on the way is."""

    def place(thing: int) -> str:
        x, y = (round(value * GRID / SIZE) for value in scene.things[thing].path[frame])
        return f"x{min(max(x, 0), GRID)} y{min(max(y, 0), GRID)}"

    steps = [place(path[0])]
    for way, thing in zip(ways, path[1:], strict=True):
        steps.append(f"{way} : {scene.label(thing, frame)} {place(thing)}")
    return " ; ".join(steps)
