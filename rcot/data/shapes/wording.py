"""The sentences from which the world's template reasoning is made."""

from collections.abc import Sequence

from rcot.data.shapes.scene import SIZE, Scene
from rcot.policy.nano import GRID

NOTHING = "nothing fits"


def shows(cue: str, numbers: Sequence[int]) -> str:
    """Which of the numbered frames show the cue."""
    if not numbers:
        return seen(cue, False)
    return f"the {cue} : frames {numbers[0]} to {numbers[-1]}"


def seen(cue: str, found: bool) -> str:
    return f"the {cue} : {'here' if found else 'missing'}" if cue else NOTHING


def hops(scene: Scene, path: Sequence[int], ways: Sequence[str], frame: int) -> str:
    """What follows "here" in a query of several hops: where each thing on the way is."""

    def place(thing: int) -> str:
        x, y = (round(value * GRID / SIZE) for value in scene.things[thing].path[frame])
        return f"x{min(max(x, 0), GRID)} y{min(max(y, 0), GRID)}"

    steps = (
        f"{way} : {scene.label(n, frame)} {place(n)}" for way, n in zip(ways, path[1:], strict=True)
    )
    return " ; ".join([place(path[0]), *steps])
