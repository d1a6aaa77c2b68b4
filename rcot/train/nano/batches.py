"""Pretraining batches, drawn from new scenes at every step."""

import math
import random
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from rcot.data.shapes.scene import LENGTH, Scene, SceneVideo
from rcot.data.shapes.script import make_scene
from rcot.data.shapes.subtle import with_subtle_events
from rcot.policy.codec import PATCH, Codec
from rcot.trace import Step
from rcot.train.nano import lessons
from rcot.train.nano.lessons import Lesson
from rcot.train.nano.model import END, IDS, IMAGE, PAD, REPLY, START

IGNORED = -100  # the label of a token that is not trained on
SHARED = 0  # the lesson number of the frames' tokens, which every lesson may attend to
LARGER = 0.2  # the share of clips with twice the frames, and also the share at the keyframe's size

Shot = tuple[Scene, int]  # a scene, and one of its frames


@dataclass(frozen=True)
class Pictures:
    """Frames as the vision encoder takes them, with labels for each token that it will give."""

    pixels: torch.Tensor
    grid: torch.Tensor
    classes: torch.Tensor
    boxes: torch.Tensor


@dataclass(frozen=True)
class Packed:
    """B rows of T tokens. Each has its frames once, then lessons that cannot see each other."""

    ids: torch.Tensor  # B x T
    positions: torch.Tensor  # 3 x B x T: Qwen's time, row and column
    mask: torch.Tensor  # B x 1 x T x T: which token may attend to which
    labels: torch.Tensor  # B x T: the next token, where that is part of a reply


@dataclass(frozen=True)
class Questions:
    """A batch for the language model."""

    text: Packed
    features: torch.Tensor  # the image tokens
    classes: torch.Tensor  # their labels


@dataclass(frozen=True)
class Batches(torch.utils.data.Dataset[Any]):
    """Batch `step` depends on the seed and the step alone, so training resumes exactly.

    Without an `encoder`, a batch is `Pictures` at the scan's size and at the keyframe's size.
    With one, which is frozen, it is `Questions` about clips and about single frames.
    """

    image_processor: Any
    codec: Codec
    scenes: int
    seed: int
    encoder: Any = None

    def __getitem__(self, step: int) -> tuple[Pictures, ...] | tuple[Questions, ...]:
        is_vision_phase = self.encoder is None
        rng = random.Random(f"pretraining {self.seed} {is_vision_phase} {step}")
        scenes = [with_subtle_events(make_scene(rng), rng) for _ in range(self.scenes)]
        if is_vision_phase:
            small = self.pictures(_shots(scenes, rng), "scan")
            large = self.pictures(_shots(scenes, rng), "ground")
            return small, large
        half = math.ceil(len(scenes) / 2)
        return self.clips(scenes[:half], rng), self.frames(scenes, rng)

    def clips(self, scenes: Sequence[Scene], rng: random.Random) -> Questions:
        """Lessons about several numbered frames of each scene.

        Some scans are larger than usual, so that the base also suits a model that scans more.
        """
        usual = self.codec.frames or LENGTH
        sampled = SceneVideo(scenes[0]).sample(2 * usual if rng.random() < LARGER else usual)
        size: Step = "ground" if rng.random() < LARGER else "scan"
        left_out = rng.choice((0, 0, 1, 2))  # as after keyframes have been rejected
        count = max(len(sampled) - left_out, 1)
        shown_frames = [sorted(rng.sample(sampled, count)) for _ in scenes]

        shots: list[Shot] = []
        numbers = []
        asked = []
        for scene, shown in zip(scenes, shown_frames, strict=True):
            shots += [(scene, frame) for frame in shown]
            numbers.append([sampled.index(frame) + 1 for frame in shown])
            asked.append(lessons.about_clip(scene, sampled, shown, self.codec, rng))
        pictures = self.pictures(shots, size, list(chain.from_iterable(numbers)))
        return self.questions(pictures, numbers, asked)

    def frames(self, scenes: Sequence[Scene], rng: random.Random) -> Questions:
        """Lessons about single frames, which have no numbers."""
        shots = _shots(scenes, rng)
        asked = [lessons.about_frame(scene, frame, self.codec, rng) for scene, frame in shots]
        numbers = [[None] for _ in shots]
        return self.questions(self.pictures(shots, "ground"), numbers, asked)

    def pictures(self, shots: Sequence[Shot], step: Step, numbers: Sequence[int] = ()) -> Pictures:
        """The frames at that step's size. Without `numbers`, each is labelled as frame 1."""
        images = [self.codec.image(scene.draw(frame), step) for scene, frame in shots]
        inputs = self.image_processor(images=images, return_tensors="pt")
        cells = images[0].width // PATCH
        if not numbers:
            numbers = [1] * len(shots)

        classes = []
        boxes = []
        for (scene, frame), number in zip(shots, numbers, strict=True):
            frame_classes, frame_boxes = lessons.cell_labels(scene, frame, cells, number)
            classes.append(frame_classes)
            boxes.append(frame_boxes)
        return Pictures(
            pixels=inputs.pixel_values,
            grid=inputs.image_grid_thw,
            classes=torch.from_numpy(np.concatenate(classes)),
            boxes=torch.from_numpy(np.concatenate(boxes)),
        )

    @torch.no_grad()
    def questions(
        self, pictures: Pictures, numbers: Sequence[Sequence[int | None]], asked: list[list[Lesson]]
    ) -> Questions:
        """Encode the pictures, and pack them with the lessons."""
        features = self.encoder(pictures.pixels, grid_thw=pictures.grid).pooler_output
        cells = int(pictures.grid[0, 1]) // self.image_processor.merge_size
        return Questions(pack(numbers, cells, asked), features, pictures.classes)


class _Token(NamedTuple):
    id: int
    label: int
    lesson: int  # from 1, or SHARED
    # Qwen's three positions, which are equal for a token of text.
    time: int
    row: int
    column: int


def pack(
    numbers: Sequence[Sequence[int | None]], cells: int, asked: Sequence[list[Lesson]]
) -> Packed:
    """Put each list of lessons in one row, after the frames that they share.

    Args:
        numbers: For each row, the number that is written before each frame, or None for no number.
        cells: A frame is `cells` x `cells` image tokens.
        asked: For each row, its lessons.
    """
    rows = []
    for row_numbers, row_lessons in zip(numbers, asked, strict=True):
        tokens, next_position = _frame_tokens(row_numbers, cells)
        for lesson_number, lesson in enumerate(row_lessons, 1):
            tokens += _lesson_tokens(lesson, lesson_number, next_position)
        rows.append(torch.tensor(tokens))

    # Cutting the longer rows short wastes less than padding the others.
    length = statistics.median_high(len(row) for row in rows)
    table = pad_sequence(rows, batch_first=True)[:, :length]  # B x T x the fields of a _Token
    ids = table[..., 0]
    labels = table[..., 1].masked_fill(ids == IDS[PAD], IGNORED)
    lesson_numbers = table[..., 2]
    positions = table[..., 3:].permute(2, 0, 1)

    # A token attends to earlier tokens of the frames and of its own lesson.
    attending = lesson_numbers[:, :, None]
    attended = lesson_numbers[:, None, :]
    mask = ((attended == SHARED) | (attended == attending)).tril()
    return Packed(ids, positions, mask[:, None], labels)


def _frame_tokens(numbers: Sequence[int | None], cells: int) -> tuple[list[_Token], int]:
    """The tokens that begin a row, and the position that follows them."""
    tokens = [_Token(IDS[START], IGNORED, SHARED, 0, 0, 0)]
    position = 1
    for number in numbers:
        if number is not None:
            tokens.append(_Token(IDS[str(number)], IGNORED, SHARED, position, position, position))
            position += 1
        for row in range(position, position + cells):
            for column in range(position, position + cells):
                tokens.append(_Token(IDS[IMAGE], IGNORED, SHARED, position, row, column))
        position += cells
    return tokens, position


def _lesson_tokens(lesson: Lesson, lesson_number: int, first_position: int) -> list[_Token]:
    """A token's label is the next token, where that is part of the reply."""
    question, reply = lesson
    question_ids = [IDS[word] for word in question.split()]
    reply_ids = [IDS[word] for word in reply.split()]
    ids = [*question_ids, IDS[REPLY], *reply_ids]
    labels = [IGNORED] * len(question_ids) + [*reply_ids, IDS[END]]

    tokens = []
    for position, (token_id, label) in enumerate(zip(ids, labels, strict=True), first_position):
        tokens.append(_Token(token_id, label, lesson_number, position, position, position))
    return tokens


def _shots(scenes: Sequence[Scene], rng: random.Random) -> list[Shot]:
    """A frame for each event, most often one on which it is happening."""
    shots = []
    for scene in scenes:
        for event in scene.events:
            if rng.random() < 0.75:
                frame = rng.randint(event.first, event.last)
            else:
                frame = rng.randrange(LENGTH)
            shots.append((scene, frame))
    return shots
