"""The model that is being trained: loading it, showing it tasks, and saving it."""

import itertools
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig, PeftModel, get_peft_model
from torch.nn.utils.rnn import pad_sequence

from rcot.policy.base import Reply
from rcot.policy.local import LocalChat, saved_codec, until_end
from rcot.policy.vlm import VLMPolicy
from rcot.runtime.config import View
from rcot.runtime.device import pick_device
from rcot.runtime.errors import InputError
from rcot.trace import Answer
from rcot.train.task import Task

VISION = ("visual", "vision")  # how transformers' VLMs name their encoders

Row = dict[str, Any]


class TrainableModel:
    """The vision encoder stays frozen. `lora_rank` 0 trains every other weight."""

    def __init__(self, name: str, view: View, reasoning: bool = True, lora_rank: int = 0) -> None:
        # Small updates vanish in half precision, so only frozen weights on a GPU are kept in it.
        half = lora_rank and pick_device().type == "cuda"
        name = os.path.abspath(name) if os.path.isdir(name) else name  # an adapter records it
        self.chat = LocalChat(name, None if half else torch.float32)
        codec = saved_codec(name).with_settings(view.codec_fields() | {"reasoning": reasoning})
        self.policy = VLMPolicy(self.chat, codec=codec)
        self.model, self.processor = self.chat.model, self.chat.processor
        if getattr(resizer := self.processor.image_processor, "do_image_splitting", False):
            # trl passes the processor no options, and SmolVLM's would make 17 tiles of each frame.
            resizer.do_image_splitting, resizer.size = False, dict(resizer.max_image_size)
        for key, weight in self.model.named_parameters():
            weight.requires_grad_(not any(word in key for word in VISION))
        # The trainer reloads a checkpoint by the weights' names in memory. Under the names that
        # Qwen has on disk, it would resume without them and only warn.
        self.model.save_pretrained = partial(self.model.save_pretrained, save_original_format=False)
        if lora_rank:
            config = LoraConfig(
                r=lora_rank,
                lora_alpha=2 * lora_rank,
                target_modules="all-linear",
                exclude_modules=f".*({'|'.join(VISION)}).*",
            )
            self.model = get_peft_model(self.model, config)

    def answer_as(self, recipe: str, sections: tuple[str, ...]) -> None:
        """Have the saved model answer questions in this recipe's form."""
        taught = {"recipe": recipe, "sections": sections}
        self.policy.codec = self.policy.codec.model_copy(update=taught)

    def row(self, task: Task, reply: Reply | Answer | None = None) -> Row:
        """The task as trl takes it, in the very words and images that the loop would use."""
        policy, episode = self.policy, task.episode()
        message = policy.question(episode, task.turn)
        # Frames go as images: given a video, trl would compute its loss without the pixels.
        images = [part for part in message if not isinstance(part, str)]
        row: Row = {"prompt": self.chat.conversation(message), "images": images}
        if reply is not None:
            text = policy.codec.write(reply, episode, policy.canvas(episode, task.turn))
            row["completion"] = [{"role": "assistant", "content": [{"type": "text", "text": text}]}]
        return row

    def dataset(self, order: list[int], make: Callable[[int], Row]) -> Dataset:
        return lazy_rows(order, make)

    def encode(self, task: Task) -> Any:
        """The model's inputs for the task's prompt."""
        episode = task.episode()
        try:
            return self.chat.encode(self.policy.question(episode, task.turn))
        except InputError as error:
            raise InputError(f"{episode.query!r} on {episode.video.path}: {error}") from error

    def sample_ids(self, task: Task, count: int, temperature: float) -> list[list[int]]:
        inputs = self.encode(task)
        options = {"do_sample": True, "temperature": temperature, "top_k": 0, "top_p": 1.0}
        ids = self.model.generate(
            **inputs,
            **options,
            suppress_tokens=self.banned_tokens,
            num_return_sequences=count,
            max_new_tokens=self.policy.max_new_tokens,
        )
        return until_end(ids[:, inputs["input_ids"].shape[1] :], self.chat.end_tokens)

    def sample(self, task: Task, count: int, temperature: float) -> list[str]:
        replies = self.sample_ids(task, count, temperature)
        return list(self.processor.batch_decode(replies, skip_special_tokens=True))

    def distributions(
        self, task: Task, replies: Sequence[Sequence[int]], temperature: float
    ) -> list[torch.Tensor]:
        """For each reply, log π(· | x, y_<t) at each of its tokens."""
        inputs = {
            key: torch.cat([value] * len(replies)) for key, value in self.encode(task).items()
        }
        rows = [torch.tensor(reply, device=self.chat.device) for reply in replies]
        ids = pad_sequence(rows, True, self.chat.tokenizer.pad_token_id)
        added = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        for key in ("input_ids", "attention_mask", "mm_token_type_ids", "token_type_ids"):
            if key in inputs:
                inputs[key] = torch.cat([inputs[key], added.get(key, torch.zeros_like(ids))], 1)
        logits = self.model(**inputs, use_cache=False, logits_to_keep=ids.shape[1] + 1).logits
        return [
            torch.log_softmax(own[: len(reply)].float() / temperature, 1)
            for own, reply in zip(logits, replies, strict=True)
        ]

    def pieces(self, ids: Sequence[int]) -> list[str]:
        """Each token's text. That depends on those before it, and a character may take several."""
        decode = self.chat.tokenizer.decode
        whole = decode(ids)
        ends = [len(decode(ids[:n]).rstrip("\ufffd")) for n in range(len(ids) + 1)]
        return [whole[start:end] for start, end in itertools.pairwise(ends)]

    @property
    def banned_tokens(self) -> list[int]:
        """No control token belongs in a reply. An image placeholder would crash the loss pass."""
        added, ends = self.chat.tokenizer.added_tokens_decoder, self.chat.end_tokens
        return [id_ for id_, token in added.items() if token.special and id_ not in ends]

    def save(self, folder: Path) -> None:
        """An ordinary transformers folder. An adapter is merged in, and also kept in adapter/."""
        model, folders = self.model, [folder]
        if isinstance(model, PeftModel):
            folders.append(folder / "adapter")
            # Without the copy that trl keeps as GRPO's reference.
            model.save_pretrained(folders[-1], selected_adapters=["default"])
            model = model.merge_and_unload()
        model.config.get_text_config().use_cache = True  # trl turns it off
        model.save_pretrained(folder, save_original_format=True)
        for each in folders:
            self.processor.save_pretrained(each)
            self.policy.codec.save(each)


def lazy_rows(order: list[int], make: Callable[[int], Row]) -> Dataset:
    """A dataset whose rows, and so whose images, are made when they are read."""
    return Dataset.from_dict({"index": order}).with_transform(_Rows(make))


class _Rows:
    def __init__(self, make: Callable[[int], Row]) -> None:
        self.make = make

    def __call__(self, batch: dict[str, list[int]]) -> dict[str, list[Any]]:
        rows = [self.make(index) for index in batch["index"]]
        return {key: [row[key] for row in rows] for key in rows[0]}

    def __getstate__(self) -> None:
        """datasets pickles a transform to name its cache; this one reaches the whole model."""
