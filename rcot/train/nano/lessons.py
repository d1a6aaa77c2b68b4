"""What the nano model is pretrained on: labels for its image tokens, and simple questions.

The questions are of two sorts. The loop's steps are asked only about things named by their look
("the big red square") or next to such a thing, and events are asked about only as "describe ...".
Reasoning from an event to a keyframe and a box is left for SFT and GRPO to teach.

A cue is the words that name a look, such as "big red square".
"""

import random
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rcot.data.keyframes import frames_to_try
from rcot.data.shapes import hops, queries, subtle, wording
from rcot.data.shapes.scene import COLOURS, LENGTH, OUTLINES, SIZE, STATES, Scene, SceneVideo
from rcot.policy.base import Episode, Reply, Turn, on_offer
from rcot.policy.codec import Codec
from rcot.policy.nano import GRID
from rcot.policy.replies import Canvas
from rcot.trace import Grounding, Proposal, Round, Scan, Step, Verdict
from rcot.video.masks import Mask
from rcot.video.targets import left_to_right, target_of

CANVAS = Canvas(GRID, GRID, SIZE, SIZE)
# The words of a look, such as "big red square": its state, its colour and its shape.
LOOKS = [["", *STATES.values()], list(COLOURS), list(OUTLINES)]

# How many classes each label of an image token has. In a label about a thing, the last class means
# "nothing here".
CLASSES = [
    *(len(words) + 1 for words in LOOKS),  # the state, colour and shape of the thing in the cell
    2,  # whether the backdrop is lit
    len(COLOURS) + 1,  # the colour that it had at first
    3,  # whether it is a thing that enters
    LENGTH,  # the frame's number
]
SEEN = slice(0, 4)  # the labels that the frame itself shows
REMEMBERED = slice(4, 7)  # those that only earlier tokens can tell

NEIGHBOURS = 3  # the most lessons about neighbours on one frame
REACH = 0.4  # how far past a cell's edge a thing's centre may lie, as a share of the cell's side

Lesson = tuple[str, str]  # a question that follows the frames, and its reply


def cell_labels(
    scene: Scene, frame: int, cells: int, number: int = 1
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """For each cell of a grid, row by row, the classes and the box of the thing nearest to it.

    `CLASSES` lists the classes. Boxes run from -1 to 1, and are NaN for empty cells.

    Args:
        scene: A scene of the shapes world.
        frame: Which of its frames.
        cells: The grid has `cells` x `cells` cells, one for each image token.
        number: The frame's number in the prompt, from 1.

    >>> classes, boxes = cell_labels(scene, frame=5, cells=4)
    >>> classes.shape, boxes.shape
    ((16, 7), (16, 4))
    """
    entering = [event.thing for event in scene.events if event.action == "enters"]
    is_lit = int(frame in scene.lit)
    classes = []
    boxes = []
    for index, thing in enumerate(scene.things):
        if not scene.in_view(index, frame):
            continue
        look = scene.look(index, frame)
        look_classes = [words.index(word) for words, word in zip(LOOKS, look, strict=True)]
        first_colour = list(COLOURS).index(thing.colour)
        classes.append([*look_classes, is_lit, first_colour, int(index in entering), number - 1])
        outline = scene.outline(index, frame).clip(0, SIZE) / SIZE * 2 - 1
        boxes.append([*outline.min(axis=0), *outline.max(axis=0)])
    nearest = _nearest_box(boxes, cells)

    # The labels of an empty cell go last, where its index of -1 finds them.
    no_look = [len(words) for words in LOOKS]
    classes.append([*no_look, is_lit, len(COLOURS), 2, number - 1])
    boxes.append([np.nan] * 4)
    return np.array(classes)[nearest], np.array(boxes, np.float32)[nearest]


def _nearest_box(boxes: list[list[float]], cells: int) -> NDArray[np.intp]:
    """For each cell, the index of the box whose centre is nearest; -1 if none is within reach."""
    steps = (np.arange(cells) + 0.5) / cells * 2 - 1
    cell_centres = np.stack(np.meshgrid(steps, steps), axis=2).reshape(-1, 1, 2)
    box_centres = np.reshape(boxes, (-1, 2, 2)).mean(axis=1)
    distances = np.abs(cell_centres - box_centres).max(axis=2) * cells / 2  # in cells
    is_within_reach = distances.min(axis=1) < 0.5 + REACH
    return np.where(is_within_reach, distances.argmin(axis=1), -1)


def about_frame(scene: Scene, frame: int, codec: Codec, rng: random.Random) -> list[Lesson]:
    """Lessons on whether a thing is on the frame and where, as pairs of a question and a reply.

    Args:
        scene: A scene of the shapes world.
        frame: The frame that is shown.
        codec: The nano model's, which words the questions and the replies.
        rng: Decides what is asked, and in which order.

    >>> question, reply = about_frame(scene, 5, make_codec(view), random.Random(0))[0]
    """
    mask = scene.ids(frame)
    cues = _cues(scene, [frame], rng)
    cues.append(scene.name(rng.randrange(len(scene.things))))
    cues += [query.cue for query in subtle.subtle_queries(scene)]

    lessons = []
    for cue in dict.fromkeys(cues):  # each only once
        matching = queries.matching(scene, cue, frame)
        if len(matching) > 1 and not cue.endswith("s"):
            # Ask for all of them in the plural, or keep the singular and point at one.
            if rng.random() < 0.7:
                cue += "s"
            else:
                matching = [rng.choice(matching)]
        thought = wording.seen(cue, bool(matching))

        chance_of_grounding = 0.85 if matching else 0.3
        if rng.random() < chance_of_grounding:
            targets = [target_of(mask, index + 1, scene.label(index, frame)) for index in matching]
            grounding = Grounding(left_to_right(targets), thought)
            lessons.append(_lesson(scene, (frame,), cue, "ground", grounding, codec, rng))
        else:
            verdict = Verdict("A" if matching else "B", thought)
            lessons.append(_lesson(scene, (frame,), cue, "verify", verdict, codec, rng))
    lessons += _neighbours(scene, frame, mask, codec, rng)
    return rng.sample(lessons, len(lessons))


def about_clip(
    scene: Scene, sampled: tuple[int, ...], shown: Sequence[int], codec: Codec, rng: random.Random
) -> list[Lesson]:
    """Lessons on when a thing is in view and what happens, as pairs of a question and a reply.

    Args:
        scene: A scene of the shapes world.
        sampled: The frames that are numbered, from 1.
        shown: Those of them that the model sees. The rest stand for rejected keyframes.
        codec: The nano model's, which words the questions and the replies.
        rng: Decides what is asked, and in which order.

    >>> frames = (1, 5, 9)
    >>> question, reply = about_clip(scene, frames, frames, make_codec(view), random.Random(0))[0]
    """
    some_are_rejected = len(shown) < len(sampled)
    lessons = []
    for cue in _cues(scene, sampled, rng):
        if cue.startswith(STATES["shimmers"]):  # which `_guesses` asks about
            continue
        frames_with_cue = [frame for frame in shown if queries.matching(scene, cue, frame)]
        thought = wording.shows(cue, [sampled.index(frame) + 1 for frame in frames_with_cue])
        is_absent = not frames_with_cue
        candidates = shown[:1] if is_absent else frames_with_cue
        proposal = Proposal(rng.choice(candidates), thought)
        if some_are_rejected or rng.random() < 0.7:
            lessons.append(_lesson(scene, sampled, cue, "reselect", proposal, codec, rng))
        else:
            description = f"there is no {cue}" if is_absent else f"there is a {cue}"
            scan = Scan(description, proposal, is_absent)
            lessons.append(_lesson(scene, sampled, cue, "scan", scan, codec, rng))
    lessons += _guesses(scene, sampled, shown, codec, rng)
    lessons += _descriptions(scene, shown, rng)
    return rng.sample(lessons, len(lessons))


def _guesses(
    scene: Scene, sampled: tuple[int, ...], shown: Sequence[int], codec: Codec, rng: random.Random
) -> list[Lesson]:
    """Where to look for the look of each subtle event, which the frames may not show."""
    offered = [frame for frame in on_offer(sampled) if frame in shown or frame not in sampled]
    lessons = []
    for query in subtle.subtle_queries(scene):
        valid, invalid = frames_to_try(query.evidence, sampled, offered)
        if not valid:
            continue
        # A guess between two scanned frames may have been wrong before.
        near_misses = [f for f in invalid if f not in sampled and abs(f - valid[0]) <= 2]
        tried = rng.sample(near_misses, rng.randint(0, len(near_misses)))
        rejected = tuple(Round(Proposal(frame), Verdict("B")) for frame in tried)

        thought = wording.perhaps(query.cue, wording.numbers_of(sampled, valid))
        proposal = Proposal(rng.choice(valid), thought)
        lessons.append(
            _lesson(scene, sampled, query.cue, "reselect", proposal, codec, rng, rejected=rejected)
        )
    return lessons


def _descriptions(scene: Scene, shown: Sequence[int], rng: random.Random) -> list[Lesson]:
    """Describe each event that the frames show, and one that does not happen."""
    asked = []
    for event in scene.events:
        if event.action == "hides":
            continue
        query = queries.about(scene, event)
        if any(frame in query.evidence for frame in shown):
            asked.append(query)
    absent_events = queries.absent(scene, rng)[:-1]  # the last names a look, not an event
    asked.append(rng.choice(absent_events))

    lessons = []
    for query in asked:
        cue = f"the {query.cue}" if query.cue else wording.NOTHING
        reply = f"{cue} <description> {query.account} </description>"
        lessons.append((f"describe {query.text}", reply))
    return lessons


def _neighbours(
    scene: Scene, frame: int, mask: Mask, codec: Codec, rng: random.Random
) -> list[Lesson]:
    """Find what is next to a thing that is named by its look.

    That is one hop. Chains of several are left for SFT and GRPO.
    """
    cues = [scene.label(index, frame) for index in range(len(scene.things))]
    possible_hops = []
    for start, cue in enumerate(cues):
        names_only_this_thing = queries.matching(scene, cue, frame) == [start]
        if not names_only_this_thing:
            continue
        for way in hops.WAYS:
            end = hops.neighbour(scene, start, way, frame)
            if end is not None:
                possible_hops.append((start, way, end))

    lessons = []
    for start, way, end in rng.sample(possible_hops, min(len(possible_hops), NEIGHBOURS)):
        cue = cues[start]
        thought = f"{wording.seen(cue, True)} {wording.hops(scene, [start, end], [way], frame)}"
        grounding = Grounding(left_to_right([target_of(mask, end + 1, cues[end])]), thought)
        before = f"the one {way} "
        lessons.append(_lesson(scene, (frame,), cue, "ground", grounding, codec, rng, before))
    return lessons


def _cues(scene: Scene, frames: Sequence[int], rng: random.Random) -> list[str]:
    """Looks to ask about: that of any thing, those that the events bring, and a near miss."""
    any_thing = rng.randrange(len(scene.things))
    cues = [scene.label(any_thing, rng.choice(frames))]
    for event in scene.events:
        thing = event.thing
        if event.action == "hits":
            if rng.random() < 0.25:
                cues.append("touching ones")
            asks_about_the_one_hit = rng.random() < 0.7
            if asks_about_the_one_hit and event.other is not None:
                thing = event.other
        cues.append(scene.label(thing, event.first))
    cues.append(_near_miss(scene, frames, rng))
    return cues


def _near_miss(scene: Scene, frames: Sequence[int], rng: random.Random) -> str:
    """The look of a thing in the scene, with its state, its colour or its shape changed."""
    thing = rng.randrange(len(scene.things))
    look = list(scene.look(thing, rng.choice(frames)))
    part = rng.randrange(len(LOOKS))
    other_words = [word for word in LOOKS[part] if word != look[part]]
    look[part] = rng.choice(other_words)
    return " ".join(look).strip()


def _lesson(
    scene: Scene,
    frames: tuple[int, ...],
    cue: str,
    step: Step,
    reply: Reply,
    codec: Codec,
    rng: random.Random,
    before: str = "",
    rejected: tuple[Round, ...] = (),
) -> Lesson:
    """One step of the loop as text. Its query is the words `before`, "the" and the cue."""
    # Half of the lessons have reasoning, so that the base model favours neither side of the
    # ablation that removes it.
    reasoning = rng.random() < 0.5
    codec = codec.model_copy(update={"reasoning": reasoning})
    description = ""
    if step != "scan" and rng.random() < 0.15:
        description = f"there is a {cue}"
    episode = Episode(SceneVideo(scene), f"{before}the {cue}", frames)
    turn = Turn(step, description, rejected=rejected)
    text_after_frames = codec.prompt(episode, turn, CANVAS)[-1]
    return str(text_after_frames), codec.write(reply, episode, CANVAS)
