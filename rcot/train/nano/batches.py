"""Pretraining batches, drawn from new scenes at every step."""

import random
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from rcot.data.shapes.scene import LENGTH, Scene, SceneVideo
from rcot.data.shapes.script import make_scene
from rcot.policy.codec import PATCH, Codec
from rcot.trace import Step
from rcot.train.nano import lessons
from rcot.train.nano.lessons import Lesson
from rcot.train.nano.model import END, IDS, IMAGE, REPLY, START

IGNORED = -100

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
    """Each row holds its frames once, and then several questions, each as if it stood alone."""

    ids: torch.Tensor  # B x T
    positions: torch.Tensor  # 3 x B x T: Qwen's time, row and column
    mask: torch.Tensor  # B x 1 x T x T: who may attend to whom
    labels: torch.Tensor  # B x T: the next token, where that is part of a reply


@dataclass(frozen=True)
class Questions:
    text: Packed
    features: torch.Tensor  # the image tokens
    classes: torch.Tensor  # their labels


@dataclass(frozen=True)
class Batches(torch.utils.data.Dataset[Any]):
    """Batch `step` depends on the seed and the step alone, so training resumes exactly.

    With an `encoder`, which is frozen, it gives `Questions`; without one, `Pictures`.
    """

    images: Any  # the image processor
    codec: Codec
    scenes: int
    seed: int
    encoder: Any = None

    def __getitem__(self, step: int) -> tuple[Pictures, ...] | tuple[Questions, ...]:
        rng = random.Random(f"pretraining {self.seed} {self.encoder is None} {step}")
        scenes = [make_scene(rng) for _ in range(self.scenes)]
        if self.encoder is not None:
            return self.clips(scenes[: (len(scenes) + 1) // 2], rng), self.frames(scenes, rng)
        return self.pictures(_shots(scenes, rng), "scan"), self.pictures(
            _shots(scenes, rng), "ground"
        )

    def clips(self, scenes: Sequence[Scene], rng: random.Random) -> Questions:
        sampled = SceneVideo(scenes[0]).sample(self.codec.frames or LENGTH)
        count = max(len(sampled) - rng.choice((0, 0, 1, 2)), 1)  # as after rejected keyframes
        clips = [(scene, sorted(rng.sample(sampled, count))) for scene in scenes]
        numbers = [[sampled.index(frame) + 1 for frame in shown] for _, shown in clips]
        asked = [lessons.about_clip(s, sampled, shown, self.codec, rng) for s, shown in clips]
        shots = [(scene, frame) for scene, shown in clips for frame in shown]
        pictures = self.pictures(shots, "scan", [number for row in numbers for number in row])
        return self.questions(pictures, numbers, asked)

    def frames(self, scenes: Sequence[Scene], rng: random.Random) -> Questions:
        shots = _shots(scenes, rng)
        asked = [lessons.about_frame(*shot, self.codec, rng) for shot in shots]
        return self.questions(self.pictures(shots, "ground"), [[None]] * len(shots), asked)

    def pictures(self, shots: Sequence[Shot], step: Step, numbers: Sequence[int] = ()) -> Pictures:
        images = [self.codec.image(scene.draw(frame), step) for scene, frame in shots]
        inputs, cells = self.images(images=images, return_tensors="pt"), images[0].width // PATCH
        numbered = zip(shots, numbers or [1] * len(shots), strict=True)
        labels = [lessons.cell_labels(*shot, cells, number) for shot, number in numbered]
        classes, boxes = (torch.from_numpy(np.concatenate(c)) for c in zip(*labels, strict=True))
        return Pictures(inputs.pixel_values, inputs.image_grid_thw, classes, boxes)

    @torch.no_grad()
    def questions(
        self, pictures: Pictures, numbers: Sequence[Sequence[int | None]], asked: list[list[Lesson]]
    ) -> Questions:
        features = self.encoder(pictures.pixels, grid_thw=pictures.grid).pooler_output
        cells = int(pictures.grid[0, 1]) // self.images.merge_size
        return Questions(pack(numbers, cells, asked), features, pictures.classes)


def pack(
    numbers: Sequence[Sequence[int | None]], cells: int, asked: Sequence[list[Lesson]]
) -> Packed:
    """One row for each list of lessons. `numbers` label its frames; None leaves one unlabelled."""
    rows = []
    for labels, row_lessons in zip(numbers, asked, strict=True):
        # A token's id, label, lesson (0 for the frames), and three positions.
        row, at = [(IDS[START], IGNORED, 0, 0, 0, 0)], 1
        for number in labels:
            if number is not None:
                row.append((IDS[str(number)], IGNORED, 0, at, at, at))
                at += 1
            grid = (divmod(cell, cells) for cell in range(cells * cells))
            row += [(IDS[IMAGE], IGNORED, 0, at, at + y, at + x) for y, x in grid]
            at += cells
        for lesson, (question, reply) in enumerate(row_lessons, 1):
            answer = [IDS[word] for word in [*reply.split(), END]]
            ids = [IDS[word] for word in [*question.split(), REPLY]] + answer[:-1]
            targets = [IGNORED] * (len(ids) - len(answer)) + answer
            for place, (id_, target) in enumerate(zip(ids, targets, strict=True), at):
                row.append((id_, target, lesson, place, place, place))
        rows.append(torch.tensor(row))
    # Cutting the longer rows short wastes less than padding the others.
    table = pad_sequence(rows, batch_first=True)[:, : statistics.median_high(map(len, rows))]
    ids_, labels_, owner = table[..., 0], table[..., 1], table[..., 2]
    mask = ((owner[:, None] == 0) | (owner[:, None] == owner[:, :, None])).tril()
    labels_ = labels_.masked_fill(ids_ == 0, IGNORED)
    return Packed(ids_, table[..., 3:].permute(2, 0, 1), mask[:, None], labels_)


def _shots(scenes: Sequence[Scene], rng: random.Random) -> list[Shot]:
    """A frame for each event, most often one on which it is happening."""
    return [
        (scene, rng.randint(e.first, e.last) if rng.random() < 0.75 else rng.randrange(LENGTH))
        for scene in scenes
        for e in scene.events
    ]
