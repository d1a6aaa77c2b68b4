"""The model's two passes over an episode's replies: sampling them, and scoring their tokens."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from rcot.policy.local import until_end
from rcot.train import packing
from rcot.train.episodes import EncodedMessage, SampledReply
from rcot.train.model import TrainableModel


class Passes:
    """For any VLM: each reply has a row of the batch, with its own copy of its prompt."""

    def __init__(self, student: TrainableModel) -> None:
        self.student = student

    @torch.no_grad()
    def sample(self, model: Any, prompts: Sequence[EncodedMessage], config: Any) -> list[list[int]]:
        """The token ids of one reply to each prompt. `config` is a `GenerationConfig`."""
        inputs = self.student.chat.encode_batch([prompt.message for prompt in prompts])
        sequences = model.generate(**inputs, generation_config=config)
        return until_end(sequences[:, inputs["input_ids"].shape[1] :], config.eos_token_id)

    def score(self, model: Any, replies: Sequence[SampledReply]) -> list[Tensor]:
        """For each reply, a row for each of its tokens: the log-probability, and the entropy.

        `model` has the head that trl adds, and runs once.
        """
        prompts = self.student.chat.encode_batch([reply.prompt.message for reply in replies])
        inputs = self.student.with_replies(prompts, [reply.ids for reply in replies])
        targets = self._padded(replies)
        prompt_length = prompts["input_ids"].shape[1]
        labels = torch.nn.functional.pad(targets, (prompt_length, 0), value=packing.PADDING)
        output = model(**inputs, labels=labels, fused_lm_head=True)
        longest = targets.shape[1]
        return _by_reply(output.log_probs[:, -longest:], output.entropy[:, -longest:], replies)

    def row_length(self, replies: Sequence[SampledReply]) -> int:
        """The tokens in a row of `score`, for these replies to one prompt."""
        return replies[0].prompt.length + max(len(reply.ids) for reply in replies)

    def _padded(self, replies: Sequence[SampledReply]) -> Tensor:
        rows = [torch.tensor(reply.ids, device=self.student.chat.device) for reply in replies]
        return pad_sequence(rows, batch_first=True, padding_value=packing.PADDING)


class SharedPasses(Passes):
    """For Qwen2.5-VL: replies to one prompt share a row, so the prompt runs once."""

    @torch.no_grad()
    def sample(self, model: Any, prompts: Sequence[EncodedMessage], config: Any) -> list[list[int]]:
        # Every row pays for as many replies as the fullest has, so a busy prompt gets several rows.
        per_row = math.ceil(len(prompts) / len(set(prompts)))
        batch, owner = self._rows(prompts, per_row)
        sequences = model.generate(
            input_ids=batch["input_ids"][owner],
            attention_mask=batch["attention_mask"][owner],
            generation_config=config,
            custom_generate=packing.sample,
            prompts=batch,
            owner=owner,
        )
        return until_end(sequences[:, batch["input_ids"].shape[1] :], config.eos_token_id)

    def score(self, model: Any, replies: Sequence[SampledReply]) -> list[Tensor]:
        batch, owner = self._rows([reply.prompt for reply in replies], len(replies))
        targets = self._padded(replies)
        packed, places = packing.pack(batch, owner, targets, self.student.model.dtype)
        output = model(**packed, fused_lm_head=True)
        return _by_reply(output.log_probs[places], output.entropy[places], replies)

    def row_length(self, replies: Sequence[SampledReply]) -> int:
        beginnings = {reply.ids[: end + 1] for reply in replies for end in range(len(reply.ids))}
        return replies[0].prompt.length + len(beginnings)

    def _rows(
        self, prompts: Sequence[EncodedMessage], per_row: int
    ) -> tuple[dict[str, Tensor], Tensor]:
        """A batch in which up to `per_row` equal prompts share a row, and each prompt's row."""
        placed: Counter[EncodedMessage] = Counter()
        rows: dict[tuple[EncodedMessage, int], int] = {}
        owner = []
        for prompt in prompts:
            copy_number = placed[prompt] // per_row
            owner.append(rows.setdefault((prompt, copy_number), len(rows)))
            placed[prompt] += 1
        chat = self.student.chat
        inputs = [prompt.inputs for prompt, _ in rows]
        batch = packing.as_batch(inputs, chat.tokenizer.pad_token_id, chat.model.model)
        return batch, torch.tensor(owner, device=chat.device)


def _by_reply(
    log_probs: Tensor, entropies: Tensor, replies: Sequence[SampledReply]
) -> list[Tensor]:
    """Each reply's row of those two, side by side and without its padding."""
    rows = torch.stack([log_probs, entropies], dim=2).float()
    return [row[: len(reply.ids)] for row, reply in zip(rows, replies, strict=True)]
