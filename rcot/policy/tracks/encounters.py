"""Where a target's look-alikes come near it, so that the tracker can keep its mask off them."""

from collections.abc import Sequence

from rcot.policy.tracks.scene import Scene, Track
from rcot.trace import Box, Encounter

NEAR = 2.0  # the widest gap between two boxes, as a share of the target's size


def find_encounters(scene: Scene, targets: Sequence[Track]) -> tuple[Encounter, ...]:
    """The nth of the `targets` is target n, counting from 1. They are not each other's rivals."""
    others = [track for track in scene.tracks if track not in targets]
    encounters = []
    for number, target in enumerate(targets, 1):
        look_alikes = [track for track in others if _sort(track) == _sort(target)]
        if not look_alikes:
            continue
        for frame in range(scene.frames[target.first], scene.frames[target.last] + 1):
            time = scene.time(frame)
            box = _detected_box(target, time)
            if box is None:
                continue
            boxes = [_detected_box(track, time) for track in look_alikes]
            rivals = tuple(other for other in boxes if other and _is_near(box, other))
            if rivals:
                encounters.append(Encounter(frame, number, box, rivals))
    return tuple(encounters)


def _sort(track: Track) -> str:
    """The detector confuses one animal or vehicle with another, so those go by their kind."""
    kind = max(track.kinds, key=lambda name: track.kinds[name])
    return track.label if kind == "thing" else kind


def _detected_box(track: Track, time: float) -> Box | None:
    """None where the object is hidden, as its box there is a guess."""
    box = track.box(time)
    if box is None or not track.confidence[round(time) - track.first]:
        return None
    return Box(*map(round, box))


def _is_near(box: Box, other: Box) -> bool:
    gap_across = max(other.x0 - box.x1, box.x0 - other.x1)
    gap_down = max(other.y0 - box.y1, box.y0 - other.y1)
    return max(gap_across, gap_down) < NEAR * box.area**0.5
