"""The planner of the `tracks` policy, as a model to train."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from datasets import Dataset
from peft import LoraConfig, PeftModel, get_peft_model

from rcot.policy.tracks.planner import Planner
from rcot.policy.tracks.shipped import FILE, FORMAT
from rcot.policy.tracks.text_chat import TextChat
from rcot.runtime.config import View
from rcot.runtime.device import pick_dtype
from rcot.runtime.io import write_json
from rcot.train.model import Row, TrainableModel
from rcot.train.task import Task


class TrainablePlanner(TrainableModel):
    """If `name` is a LoRA adapter, that is trained further, and no second one is added."""

    def __init__(self, name: str, view: View, reasoning: bool = True, lora_rank: int = 0) -> None:
        if os.path.isdir(name):
            name = os.path.abspath(name)  # an adapter records the path of its base model
        self.chat = TextChat(name, trainable=True)
        self.policy = Planner(self.chat)  # type: ignore[assignment]
        self.model = self.chat.model
        self.processor = self.chat.tokenizer
        if self.chat.device.type == "cpu":
            self.precision = pick_dtype(self.chat.device)
            self.model.set_attn_implementation("eager")  # in bf16, thrice as fast on short texts
        if lora_rank and not isinstance(self.model, PeftModel):
            config = LoraConfig(r=lora_rank, lora_alpha=2 * lora_rank, target_modules="all-linear")
            self.model = self.chat.model = get_peft_model(self.model, config)

    def row(self, task: Task, reply: Any = None) -> Row:
        row: Row = {"prompt": self.chat.prompt(task.example.query)}  # type: ignore[attr-defined]
        if reply is not None:
            row["completion"] = str(reply)
        return row

    def dataset(self, order: list[int], make: Callable[[int], Row]) -> Dataset:
        return Dataset.from_list([make(index) for index in order])

    def encode(self, task: Task) -> Any:
        return self.chat.encode([task.example.query])

    def save(self, folder: Path) -> None:
        """An adapter is saved without its base model."""
        if isinstance(self.model, PeftModel):
            self.model.save_pretrained(folder, selected_adapters=["default"])
            (folder / "README.md").unlink()  # peft's blank model card
        else:
            self.model.config.use_cache = True  # trl turns it off
            self.model.save_pretrained(folder)
            self.processor.save_pretrained(folder)
        write_json(folder / FILE, {"format": FORMAT})
