"""One optimiser step, in however many processes this is started in."""

import itertools
from pathlib import Path
from unittest import mock

import torch
from transformers import AutoTokenizer, GenerationMixin

from rcot import team
from rcot.params import Profile
from rcot.study import training

ANSWERS = ("A", "B", "2", "[]")


def step(params: Profile, shapes: Path, cot: Path, start: str, folder: Path) -> None:
    """Sampling differs from one process to the next, so GRPO's rollouts are written here."""
    tokenizer = AutoTokenizer.from_pretrained(start)
    texts = [f"<think> here </think> <answer> {answer} </answer> <|end|>" for answer in ANSWERS]
    replies = tokenizer(texts, add_special_tokens=False, return_tensors="pt")["input_ids"]

    def generate(self, input_ids, **_):
        first = team.rank() * len(input_ids)
        rows = itertools.islice(itertools.cycle(replies), first, first + len(input_ids))
        return torch.cat([input_ids, torch.stack(list(rows))], dim=1)

    with mock.patch.object(GenerationMixin, "generate", generate):
        for name, settings in (("sft", params.sft), ("grpo", params.grpo)):
            inputs = (params, settings, shapes, cot, start, folder / name)
            training._train(*inputs, 0, True, ("verify", "ground"), False)
