"""The model that is being trained: loading it, showing it tasks, and saving it."""

import itertools
import os
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict
from peft.tuners import lora
from torch.nn.utils.rnn import pad_sequence

from rcot.policy import codec
from rcot.policy.base import Reply
from rcot.policy.local import LocalChat, saved_codec, until_end, usual_precision
from rcot.policy.vlm import VLMPolicy
from rcot.policy.weights import ADAPTER, LoadedWeights, Record, adapter_base, read_config
from rcot.runtime import hub
from rcot.runtime.config import View
from rcot.runtime.device import pick_device
from rcot.runtime.errors import InputError
from rcot.trace import Answer
from rcot.train.task import Task

VISION = ("visual", "vision")  # how transformers' VLMs name their encoders

Row = dict[str, Any]


def training_precision(name: str) -> torch.dtype:
    """The dtype of the passes: half only with CUDA. The weights that learn are always fp32."""
    device = pick_device()
    if device.type != "cuda":
        return torch.float32
    _, config = read_config(name)
    return usual_precision(config, device)


class TrainableModel:
    """A VLM that is loaded for training. Its vision encoder stays frozen.

    Args:
        name: A hub name, or a model's or an adapter's folder.
        view: How many frames the model is shown, and how large.
        reasoning: Whether its replies have a <think>.
        lora_rank: The rank of the adapter to train. 0 trains every weight but the encoder's.

    >>> student = TrainableModel("reports/checkpoints/base", params.view, lora_rank=8)
    """

    precision = torch.float32  # of the passes

    def __init__(self, name: str, view: View, reasoning: bool = True, lora_rank: int = 0) -> None:
        name = os.path.abspath(name) if os.path.isdir(name) else name  # an adapter records it
        weights = LoadedWeights(name, training_precision(name), to_train=True)
        self._choose_what_learns(weights, lora_rank)
        self.precision = weights.precision
        self.model = weights.adapter or weights.model

        self.chat = LocalChat(name, weights=weights)
        self.chat.opening = ""  # it learns to write the whole reply
        settings = view.codec_fields() | {"reasoning": reasoning}
        self.policy = VLMPolicy(self.chat, codec=saved_codec(name).with_settings(settings))
        self.processor = self.chat.processor
        resizer = self.processor.image_processor
        if getattr(resizer, "do_image_splitting", False):
            # trl passes the processor no options, and SmolVLM's would make 17 tiles of each frame.
            resizer.do_image_splitting = False
            resizer.size = dict(resizer.max_image_size)

        # The trainer reloads a checkpoint by the weights' names in memory. Under the names that
        # Qwen has on disk, it would resume without them and only warn.
        whole = weights.model
        whole.save_pretrained = partial(whole.save_pretrained, save_original_format=False)

    def _choose_what_learns(self, weights: LoadedWeights, lora_rank: int) -> None:
        """An adapter of this rank goes on learning. Any other is merged in first."""
        start = weights.source
        self._saves_adapter = lora_rank > 0
        self._base_revision = None
        if weights.adapter and _is_plain_lora(weights.adapter, lora_rank):
            record = Record.find(start)
            self._base_revision = record.base_revision if record else None
            return

        weights.merge()
        for key, weight in weights.model.named_parameters():
            weight.requires_grad_(not _is_vision(key))
        if not lora_rank:
            return
        config = LoraConfig(
            r=lora_rank,
            lora_alpha=2 * lora_rank,
            target_modules="all-linear",
            exclude_modules=f".*({'|'.join(VISION)}).*",
        )
        weights.adapter = get_peft_model(weights.model, config)
        if adapter_base(start):
            self._saves_adapter = False  # no folder holds the merged model that is its base
        elif os.path.isdir(start):
            self._base_revision = hub.revision(start)

    def answer_as(self, recipe: str, sections: tuple[str, ...]) -> None:
        """Have the saved model answer questions in this recipe's form."""
        taught = {"recipe": recipe, "sections": sections}
        self.policy.codec = self.policy.codec.model_copy(update=taught)

    def row(self, task: Task, reply: Reply | Answer | str | None = None) -> Row:
        """The task as trl takes it, in the very words and images that the loop would use."""
        episode = task.episode()
        message = self.policy.question(episode, task.turn)
        # Frames go as images: given a video, trl would compute its loss without the pixels.
        images = [part for part in message if not isinstance(part, str)]
        row: Row = {"prompt": self.chat.conversation(message), "images": images}
        if reply is not None:
            canvas = self.policy.canvas(episode, task.turn)
            text = self.policy.codec.write(reply, episode, canvas)
            row["completion"] = [{"role": "assistant", "content": [{"type": "text", "text": text}]}]
        return row

    def dataset(self, order: list[int], make: Callable[[int], Row]) -> Dataset:
        """A dataset whose rows, and so whose images, are made when they are read."""
        return Dataset.from_dict({"index": order}).with_transform(_Rows(make))

    def encode(self, task: Task) -> Any:
        """The model's inputs for the task's prompt."""
        episode = task.episode()
        try:
            return self.chat.encode(self.policy.question(episode, task.turn))
        except InputError as error:
            raise InputError(f"{episode.query!r} on {episode.video.path}: {error}") from error

    def sample_ids(self, task: Task, count: int, temperature: float) -> list[list[int]]:
        """The tokens of `count` replies, sampled as GRPO samples them."""
        inputs = self.encode(task)
        ids = self.model.generate(
            **inputs,
            do_sample=True,
            temperature=temperature,
            top_k=0,
            top_p=1.0,
            suppress_tokens=self.banned_tokens,
            num_return_sequences=count,
            max_new_tokens=self.policy.max_new_tokens,
        )
        prompt_length = inputs["input_ids"].shape[1]
        return until_end(ids[:, prompt_length:], self.chat.end_tokens)

    def distributions(
        self, task: Task, replies: Sequence[Sequence[int]], temperature: float
    ) -> list[torch.Tensor]:
        """For each reply, log π(· | x, y_<t) at each of its tokens."""
        return self.distributions_after(self.encode(task), replies, temperature)

    def distributions_after(
        self, prompt: Any, replies: Sequence[Sequence[int]], temperature: float
    ) -> list[torch.Tensor]:
        """As `distributions`, for a prompt that is already encoded."""
        prompts = {key: torch.cat([value] * len(replies)) for key, value in prompt.items()}
        inputs = self.with_replies(prompts, replies)
        longest = max(len(reply) for reply in replies)
        logits = self.model(**inputs, use_cache=False, logits_to_keep=longest + 1).logits
        return [
            torch.log_softmax(row[: len(reply)].float() / temperature, dim=1)
            for row, reply in zip(logits, replies, strict=True)
        ]

    def with_replies(self, prompts: Any, replies: Sequence[Sequence[int]]) -> dict[str, Any]:
        """A batch of encoded prompts, with a reply after each. The replies are padded on the right.

        The padding needs no mask, as no token attends to later ones.
        """
        rows = [torch.tensor(reply, device=self.chat.device) for reply in replies]
        ids = pad_sequence(rows, batch_first=True, padding_value=self.chat.tokenizer.pad_token_id)
        appended = {
            "input_ids": ids,
            "attention_mask": torch.ones_like(ids),
            "mm_token_type_ids": torch.zeros_like(ids),
            "token_type_ids": torch.zeros_like(ids),
        }
        inputs = dict(prompts)
        for key in appended.keys() & inputs.keys():
            inputs[key] = torch.cat([inputs[key], appended[key]], dim=1)
        return inputs

    def pieces(self, ids: Sequence[int]) -> list[str]:
        """Each token's text. That depends on those before it, and a character may take several."""
        decode = self.chat.tokenizer.decode
        whole = decode(ids)
        ends = [len(decode(ids[:n]).rstrip("\ufffd")) for n in range(len(ids) + 1)]
        return [whole[start:end] for start, end in itertools.pairwise(ends)]

    @property
    def banned_tokens(self) -> list[int]:
        """No control token belongs in a reply. An image placeholder would crash the loss pass."""
        return [id_ for id_ in self.chat.control_tokens if id_ not in self.chat.end_tokens]

    def save(self, folder: Path) -> None:
        """Write an ordinary transformers folder.

        An adapter is kept in adapter/, and is also merged in. That is done in fp32 and in main
        memory, so it ends the training.
        """
        adapter_folder = folder / ADAPTER
        if (adapter_folder / codec.FILE).is_file():  # an earlier training's
            shutil.rmtree(adapter_folder)

        model = self.model
        folders = [folder]
        if self._saves_adapter:
            folders.append(adapter_folder)
            # "default" leaves out the copy that trl keeps as GRPO's reference.
            model.save_pretrained(
                adapter_folder, selected_adapters=["default"], save_embedding_layers=False
            )
        if isinstance(model, PeftModel):
            model = model.to("cpu", torch.float32).merge_and_unload()
        model.config.get_text_config().use_cache = True  # trl turns it off
        model.save_pretrained(folder, save_original_format=True)

        precision: Any = str(self.precision).removeprefix("torch.")
        record = Record(precision, self._saves_adapter, self._base_revision)
        for each in folders:
            self.processor.save_pretrained(each)
            self.policy.codec.save(each)
            record.save(each)


def _is_vision(key: str) -> bool:
    return any(word in key for word in VISION)


def _is_plain_lora(adapter: PeftModel, rank: int) -> bool:
    """Whether it only adds a product of this rank to linear layers of the language model."""
    for key in get_peft_model_state_dict(adapter, save_embedding_layers=False):
        if _is_vision(key) or not key.endswith((".lora_A.weight", ".lora_B.weight")):
            return False
    head = adapter.get_base_model().get_output_embeddings()  # it may share the embeddings' weights
    layers = [layer for layer in adapter.modules() if isinstance(layer, lora.LoraLayer)]
    return all(
        layer.r["default"] == rank and not layer.lora_variant and layer is not head
        for layer in layers
    )


class _Rows:
    def __init__(self, make: Callable[[int], Row]) -> None:
        self.make = make

    def __call__(self, batch: dict[str, list[int]]) -> dict[str, list[Any]]:
        rows = [self.make(index) for index in batch["index"]]
        return {key: [row[key] for row in rows] for key in rows[0]}

    def __getstate__(self) -> None:
        """datasets pickles a transform to name its cache; this one reaches the whole model."""
