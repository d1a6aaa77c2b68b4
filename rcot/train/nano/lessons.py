"""What the nano model is pretrained on: labels for its image tokens, and simple questions.

The questions are of two sorts. The loop's steps are asked only about things named by their look
("the big red square") or next to such a thing, and events are asked about only as "describe ...".
Reasoning from an event to a keyframe and a box is left for SFT and GRPO to teach.
"""

import random
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from rcot.data.shapes import hops, queries, wording
from rcot.data.shapes.scene import COLOURS, LENGTH, OUTLINES, SIZE, STATES, Scene, SceneVideo
from rcot.policy.base import Episode, Reply, Turn
from rcot.policy.codec import Codec
from rcot.policy.nano import GRID
from rcot.policy.replies import Canvas
from rcot.trace import Grounding, Proposal, Scan, Step, Verdict
from rcot.video.masks import Mask
from rcot.video.targets import left_to_right, target_of

CANVAS = Canvas(GRID, GRID, SIZE, SIZE)
LOOKS = [["", *STATES.values()], list(COLOURS), list(OUTLINES)]
# Classes of each label, the last being "nothing here": a thing's state, colour and shape; then
# what only earlier frames can tell: the colour that it had, and whether it has entered.
CLASSES = [len(values) + 1 for values in LOOKS] + [len(COLOURS) + 1, 3, LENGTH]
SEEN, REMEMBERED = slice(0, 3), slice(3, 6)
NEIGHBOURS = 3  # lessons on a frame
REACH = 0.4  # of a cell's side: how far past its edge a thing's centre may lie

Lesson = tuple[str, str]  # a question that follows the frames, and its reply


def cell_labels(
    scene: Scene, frame: int, cells: int, number: int = 1
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The classes and the box of the thing nearest to each cell of a `cells` x `cells` grid.

    The last class is the frame's `number`. Boxes run from -1 to 1, and are NaN for empty cells.
    """
    visitors = [event.thing for event in scene.events if event.action == "enters"]
    classes, boxes = [], []
    for n, thing in enumerate(scene.things):
        if scene.in_view(n, frame):
            look = [values.index(v) for values, v in zip(LOOKS, scene.look(n, frame), strict=True)]
            classes.append([*look, LOOKS[1].index(thing.colour), int(n in visitors), number - 1])
            outline = scene.outline(n, frame).clip(0, SIZE) / SIZE * 2 - 1
            boxes.append([*outline.min(axis=0), *outline.max(axis=0)])
    side = (np.arange(cells) + 0.5) / cells * 2 - 1
    middles = np.stack(np.meshgrid(side, side), axis=2).reshape(-1, 1, 2)
    offsets = middles - np.reshape(boxes, (-1, 2, 2)).mean(axis=1)
    distances = np.abs(offsets).max(axis=2) * cells / 2
    nearest = np.where(distances.min(axis=1) < 0.5 + REACH, distances.argmin(axis=1), -1)
    classes.append([count - 1 for count in CLASSES[:-1]] + [number - 1])
    boxes.append([np.nan] * 4)
    return np.array(classes)[nearest], np.array(boxes, np.float32)[nearest]


def about_frame(scene: Scene, frame: int, codec: Codec, rng: random.Random) -> list[Lesson]:
    """Is it here, and where?"""
    ids, lessons = scene.ids(frame), []
    everyday = [scene.name(n) for n in rng.sample(range(len(scene.things)), 2)]
    for cue in dict.fromkeys([*_cues(scene, [frame], rng), *everyday]):
        found = queries.matching(scene, cue, frame)
        if len(found) > 1 and not cue.endswith("s"):
            if rng.random() < 0.7:
                cue += "s"
            else:
                found = [rng.choice(found)]
        think = wording.seen(cue, bool(found))
        if rng.random() < (0.85 if found else 0.3):
            targets = [target_of(ids, n + 1, scene.label(n, frame)) for n in found]
            grounding = Grounding(left_to_right(targets), think)
            lessons.append(_lesson(scene, (frame,), cue, "ground", grounding, codec, rng))
        else:
            verdict = Verdict("A" if found else "B", think)
            lessons.append(_lesson(scene, (frame,), cue, "verify", verdict, codec, rng))
    lessons += _neighbours(scene, frame, ids, codec, rng)
    return rng.sample(lessons, len(lessons))


def about_clip(
    scene: Scene, sampled: tuple[int, ...], shown: Sequence[int], codec: Codec, rng: random.Random
) -> list[Lesson]:
    """When is it in view, and what happens? Only the `shown` frames of the `sampled` are seen."""
    lessons = []
    for cue in _cues(scene, sampled, rng):
        frames = [frame for frame in shown if queries.matching(scene, cue, frame)]
        think = wording.shows(cue, [sampled.index(frame) + 1 for frame in frames])
        proposal = Proposal(rng.choice(frames or shown[:1]), think)
        if len(shown) < len(sampled) or rng.random() < 0.7:
            lessons.append(_lesson(scene, sampled, cue, "reselect", proposal, codec, rng))
        else:
            scan = Scan(f"there is {'a' if frames else 'no'} {cue}", proposal, not frames)
            lessons.append(_lesson(scene, sampled, cue, "scan", scan, codec, rng))
    asked = [queries.about(scene, event) for event in scene.events if event.action != "hides"]
    asked = [query for query in asked if set(query.evidence) & set(shown)]
    for query in [*asked, rng.choice(queries.absent(scene, rng)[:-1])]:
        cue = f"the {query.cue}" if query.cue else wording.NOTHING
        lessons.append(
            (f"describe {query.text}", f"{cue} <description> {query.account} </description>")
        )
    return rng.sample(lessons, len(lessons))


def _neighbours(
    scene: Scene, frame: int, ids: Mask, codec: Codec, rng: random.Random
) -> Iterator[Lesson]:
    """What is next to a thing that its look names? That is one hop; chains are left for later."""
    cues = {n: scene.label(n, frame) for n in range(len(scene.things))}
    named = [n for n, cue in cues.items() if queries.matching(scene, cue, frame) == [n]]
    found = [(n, way, hops.neighbour(scene, n, way, frame)) for n in named for way in hops.WAYS]
    offered = [(n, way, end) for n, way, end in found if end is not None]
    for start, way, end in rng.sample(offered, min(len(offered), NEIGHBOURS)):
        think = (
            f"{wording.seen(cues[start], True)} {wording.hops(scene, [start, end], [way], frame)}"
        )
        grounding = Grounding(left_to_right([target_of(ids, end + 1, cues[end])]), think)
        yield _lesson(
            scene, (frame,), cues[start], "ground", grounding, codec, rng, f"the one {way} "
        )


def _cues(scene: Scene, frames: Sequence[int], rng: random.Random) -> list[str]:
    """Looks to ask about: those that the events bring, an everyday one, and a near miss."""
    cues = [scene.label(rng.randrange(len(scene.things)), rng.choice(frames))]
    for event in scene.events:
        if event.action == "hits" and rng.random() < 0.25:
            cues.append("touching ones")
        hit = event.other if event.action == "hits" and rng.random() < 0.7 else None
        cues.append(scene.label(event.thing if hit is None else hit, event.first))
    miss = list(scene.look(rng.randrange(len(scene.things)), rng.choice(frames)))
    changed = rng.randrange(len(LOOKS))
    miss[changed] = rng.choice([value for value in LOOKS[changed] if value != miss[changed]])
    return [*cues, " ".join(miss).strip()]


def _lesson(
    scene: Scene,
    frames: tuple[int, ...],
    cue: str,
    step: Step,
    reply: Reply,
    codec: Codec,
    rng: random.Random,
    before: str = "",
) -> Lesson:
    """With reasoning or without, at even odds, so that the base favours neither ablation."""
    codec = codec.model_copy(update={"reasoning": rng.random() < 0.5})
    episode = Episode(SceneVideo(scene), f"{before}the {cue}", frames)
    description = f"there is a {cue}" if step != "scan" and rng.random() < 0.15 else ""
    question = codec.prompt(episode, Turn(step, description), CANVAS)[-1]
    return str(question), codec.write(reply, episode, CANVAS)
