"""A script as a survey would give it: tracks with the faults of a detector and a linker."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rcot.data.scripts.acts import between, wobble
from rcot.data.scripts.script import Script, area, shared_areas
from rcot.policy.tracks.scene import Array, Scene, Track, centre

FEWEST = 3  # boxes that make a track


def tracked(script: Script, rng: Generator) -> tuple[Scene, list[int]]:
    """The script's scene, and for each track the actor that it mostly follows.

    Args:
        script: What happens. Every frame of it is looked at.
        rng: Decides the faults.

    >>> scene, actors = tracked(draw_script(rng, frames=24), rng)
    """
    boxes = _articulated(script, rng)
    boxes, is_seen = _occluded(script, boxes, rng)
    boxes = np.clip(boxes, 0, np.tile(script.size, 2))
    is_seen &= (boxes[..., 2:] - boxes[..., :2]).min(axis=-1) > 5
    flow, cameras = _estimated_camera(script, rng)

    # The share of each box that those with lower feet leave clear.
    covers = shared_areas(boxes) / (area(boxes)[:, None] + 1)
    is_lower = (boxes[..., 3] > boxes[:, None, :, 3]) & is_seen
    clear = np.prod(1 - covers * is_lower, axis=1)
    doubt = rng.random(clear.shape) ** 3 * (between(rng, 0.005, 0.4) + 0.3 * (1 - clear))
    confidence = np.clip(1 - doubt, 0.4, 1)

    frames = np.arange(len(script))
    tracks = []
    followed = []
    for actors in _linked(is_seen, covers, rng):
        seen_at = np.flatnonzero(is_seen[actors, frames])
        for times in _fragments(seen_at, rng):
            rows = actors[times]
            span = frames[times[0] : times[-1] + 1]
            filled = np.column_stack(
                [np.interp(span, times, side) for side in boxes[rows, times].T]
            )
            ground_steps = flow[actors[span], span]
            is_cut = np.isin(span, script.cuts)[:, None]
            jumps = np.diff(centre(filled), axis=0, prepend=centre(filled[:1]))
            camera = np.cumsum(np.where(is_cut, jumps, ground_steps), axis=0)
            track = Track(
                first=int(times[0]),
                boxes=filled,
                confidence=confidence[actors[span], span] * np.isin(span, times),
                clear=np.interp(span, times, clear[rows, times]),
                camera=camera - camera[0],
                labels={"actor": 1.0},
                kinds={"thing": 1.0},
                size=script.size,
                length=len(script),
            )
            tracks.append(track)
            followed.append(int(np.bincount(rows).argmax()))
    return Scene(tuple(tracks), tuple(range(len(script))), tuple(cameras), script.cuts), followed


def _articulated(script: Script, rng: Generator) -> Array:
    """Limbs, heads and tails move a box's edges, and the detector adds its own error."""
    count, frames, _ = script.boxes.shape
    body = np.sqrt(area(script.boxes))[..., None]
    usual = between(rng, 0.004, 0.03) if rng.random() < 0.3 else between(rng, 0.02, 0.12)
    liveliness = usual * np.exp(rng.normal(0, 0.4, (count, 1, 1)))
    quick = wobble(rng, (frames, count, 4), between(rng, 0.3, 1.2)) * rng.uniform(0.2, 0.8)
    slow = wobble(rng, (frames, count, 4), between(rng, 1.5, 6)) * rng.uniform(0.3, 1)
    shifts = (quick + slow).swapaxes(0, 1) * liveliness * [1, 0.65, 1, 0.3]

    for actor in range(count):
        if rng.random() < 3 * liveliness[actor, 0, 0]:  # it stretches out an arm, a neck or a tail
            edge = rng.choice([0, 0, 1, 2, 2])
            outwards = 1 if edge == 2 else -1
            shifts[actor, _spell(rng, frames), edge] += outwards * rng.uniform(0.1, 0.4)
        if rng.random() < 0.12:  # the detector boxes a part of it, or adds what it holds
            edge = rng.integers(4)
            side = script.boxes[actor, 0, 2 + edge % 2] - script.boxes[actor, 0, edge % 2]
            share = rng.uniform(-0.4, 0.4) * side / body[actor, 0, 0]
            shifts[actor, _spell(rng, frames), edge] += share
    return script.boxes + shifts * body + rng.normal(0, between(rng, 0.3, 2), shifts.shape)


def _spell(rng: Generator, frames: int) -> slice:
    """Some frames in a row, mostly few."""
    length = round(between(rng, 1, frames / 2))
    start = rng.integers(1 - length, frames)
    return slice(max(start, 0), start + length)


def _occluded(script: Script, boxes: Array, rng: Generator) -> tuple[Array, NDArray[np.bool_]]:
    """The boxes of what nearer things leave in sight, and whether each was detected."""
    count, frames, _ = boxes.shape
    covered = shared_areas(boxes) / (area(boxes)[:, None] + 1)
    covered *= (script.depths < script.depths[:, None]) & script.present
    is_seen = script.present & (covered.max(axis=1) < rng.uniform(0.7, 1.25, (count, frames)))

    whole = boxes
    boxes = whole.copy()
    for actor in np.flatnonzero(covered.max(axis=(1, 2)) > 0.15):
        box = boxes[actor]
        front = whole[covered[actor].argmax(axis=0), np.arange(frames)]
        share = covered[actor].max(axis=0)
        sides = box[:, 2:] - box[:, :2]
        spanned = (
            np.minimum(box[:, 2:], front[:, 2:]) - np.maximum(box[:, :2], front[:, :2])
        ) / sides
        solid = rng.uniform(0.2, 1)  # how far the nearer one fills its box
        for edge in range(4):
            axis = edge % 2
            inwards = 1 if edge < 2 else -1
            is_beyond = inwards * (box[:, edge] - front[:, edge]) > 0
            is_hidden = is_beyond & (spanned[:, 1 - axis] > 0.75) & (share > 0.1)
            lost = np.clip(spanned[:, axis], 0, 0.7) * sides[:, axis]
            box[:, edge] += inwards * is_hidden * solid * lost * (spanned[:, axis] < 0.99)
        if rng.random() < 0.12:  # one box takes in both
            is_merged = (share > 0.3) & (rng.random(frames) < 0.4)
            box[is_merged, :2] = np.minimum(box, front)[is_merged, :2]
            box[is_merged, 2:] = np.maximum(box, front)[is_merged, 2:]

    is_seen &= rng.random((count, frames)) > between(rng, 0.002, 0.25)
    for actor in np.flatnonzero(rng.random(count) < 0.2):  # it is behind something else
        is_seen[actor, _spell(rng, frames)] = False
    shown = area(np.clip(boxes, 0, np.tile(script.size, 2))) / (area(boxes) + 1)
    return boxes, is_seen & (shown > rng.uniform(0.05, 0.4, (count, 1)))


def _estimated_camera(script: Script, rng: Generator) -> tuple[Array, Array]:
    """The flow under each actor, and the matrices, as features of the background would give them.

    Parallax makes them too large or too small, a blank background hides them, and water drifts.
    """
    count, frames, _ = script.flow.shape
    gain = rng.choice([rng.normal(1, 0.1), rng.uniform(0.2, 1.6), 0], p=[0.78, 0.15, 0.07])
    is_found = np.greater(rng.random(frames), 0.3 if rng.random() < 0.1 else 0)
    is_found[list(script.cuts)] = False
    gains = gain * is_found

    zoom = np.diff(np.log(script.views[:, 0, 0]), prepend=np.log(script.views[0, 0, 0]))
    flow = script.flow.copy()
    flow[..., 1] -= zoom * script.sides[..., 1] / 2  # at the box's centre, not at its feet
    flow *= gains[:, None] * rng.normal(1, between(rng, 0.02, 0.25), (count, 1, 1))
    speed = np.linalg.norm(flow, axis=-1, keepdims=True)
    flow += rng.normal(size=flow.shape) * (between(rng, 0.03, 0.6) + 0.06 * speed)
    flow += rng.normal(size=(count, 1, 2)) * 0.04 * speed
    if rng.random() < 0.08:
        flow += rng.normal(size=2) * [1, 0.3] * script.size[1] * between(rng, 0.03, 0.4) / frames

    # A camera that travels towards the background seems to zoom.
    camera_depth = script.each("place")[0, :, 1] - script.depths[0]
    approach = np.diff(camera_depth, prepend=camera_depth[0]) / script.depths[0]
    zoom = gains * (zoom + approach * rng.uniform(0.1, 0.9))
    zoom += rng.normal(0, 0.1) * np.median(speed[..., 0], axis=0) / script.size[0]
    zoom += rng.normal(0, between(rng, 0.0003, 0.005), frames)
    cameras = np.tile(np.eye(3), (frames - 1, 1, 1))
    cameras[:, :2, :2] *= np.exp(np.clip(zoom[1:], -0.3, 0.3))[:, None, None]
    cameras[:, :2, 2] = np.median(flow[:, 1:], axis=0)
    return flow, cameras


def _linked(is_seen: NDArray[np.bool_], covers: Array, rng: Generator) -> NDArray[np.integer]:
    """For each track and frame, the actor that it follows. Two may swap where they overlap."""
    count, frames = is_seen.shape
    actors = np.repeat(np.arange(count)[:, None], frames, axis=1)
    mutual = np.minimum(covers, covers.swapaxes(0, 1))
    one, other = rng.choice(count, 2, replace=False)
    time = mutual[one, other].argmax()
    if mutual[one, other, time] > 0.4 and rng.random() < 0.3:
        actors[[one, other], time:] = actors[[other, one], time:]
    return actors


def _fragments(times: NDArray[np.integer], rng: Generator) -> list[NDArray[np.integer]]:
    """The longer a gap is, the likelier a track breaks there."""
    missed = np.diff(times) - 1
    breaks = np.flatnonzero(rng.random(len(missed)) < 0.001 + missed / (missed + 15)) + 1
    return [part for part in np.split(times, breaks) if len(part) >= FEWEST]
