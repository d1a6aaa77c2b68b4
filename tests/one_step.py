"""One optimiser step, in however many processes this is started in."""

import itertools
from pathlib import Path
from unittest import mock

import torch
from transformers import AutoTokenizer, GenerationMixin

from rcot.data.shapes.dataset import read_shapes
from rcot.recipes.rcot_seg import from_settings
from rcot.recipes.rcot_seg.samples import keep, read_samples
from rcot.runtime import distributed
from rcot.runtime.config import Profile

ANSWERS = ("A", "B", "2", "[]")


def step(params: Profile, shapes: Path, cot: Path, start: str, folder: Path) -> None:
    """Sampling differs from one process to the next, so GRPO's rollouts are written here."""
    tokenizer = AutoTokenizer.from_pretrained(start)
    texts = [f"<think> here </think> <answer> {answer} </answer> <|end|>" for answer in ANSWERS]
    replies = tokenizer(texts, add_special_tokens=False, return_tensors="pt")["input_ids"]

    def generate(self, input_ids, **_):
        first = distributed.rank() * len(input_ids)
        rows = itertools.islice(itertools.cycle(replies), first, first + len(input_ids))
        return torch.cat([input_ids, torch.stack(list(rows))], dim=1)

    pairs = read_samples(cot, read_shapes(shapes, "train"))
    pairs = [pair for pair in pairs if pair[0].turn.step in ("verify", "ground")]
    recipe, tasks, view = from_settings(params.grpo), [task for task, _ in pairs], params.view
    with mock.patch.object(GenerationMixin, "generate", generate):
        recipe.sft(start, keep(pairs), folder / "sft", params.sft, view, compute=params.compute)
        recipe.grpo(start, tasks, folder / "grpo", params.grpo, view, compute=params.compute)
