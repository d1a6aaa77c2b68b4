"""A VLM's weights, loaded so that nothing it has learnt is rounded away.

Fine-tuning moves most weights by less than bf16 can show. So two rules hold:

- A model never runs in a coarser precision than it was trained in.
- An adapter is merged only into fp32 weights. In half precision it stays a separate layer.
"""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import MethodType
from typing import Any, Literal

import torch
from transformers import AutoConfig, AutoModelForImageTextToText
from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
from transformers.utils import find_adapter_config_file

from rcot.policy import codec
from rcot.runtime import hub
from rcot.runtime.device import pick_device
from rcot.runtime.errors import InputError
from rcot.runtime.io import read_json, to_line, write_text

FILE = "rcot_weights.json"  # in a checkpoint's folder, and in its adapter's
ADAPTER = "adapter"  # the subfolder of a checkpoint


@dataclass(frozen=True)
class Record:
    """How a checkpoint was trained.

    `has_adapter` says that adapter/ holds the update that is merged into the weights.
    `base_revision` is the hash of that adapter's base, if the base is a folder.
    """

    precision: Literal["float32", "bfloat16", "float16"]
    has_adapter: bool = False
    base_revision: str | None = None
    format: Literal[1] = 1

    @staticmethod
    def find(name: str) -> "Record | None":
        path = hub.optional_file(name, FILE)
        return read_json(path, Record) if path else None

    def save(self, folder: Path) -> None:
        write_text(folder / FILE, to_line(self))


class LoadedWeights:
    """The model `name` in main memory, to run in the precision `wanted` or a finer one.

    `model` is the transformers model. `adapter` is peft's wrapper around it, while it has an
    adapter that is not merged in.
    """

    def __init__(self, name: str, wanted: torch.dtype, to_train: bool = False) -> None:
        self.source = usable_source(name)
        self.to_train = to_train
        self.adapter: Any = None

        needed = least_precision(self.source)
        self.precision = wanted
        if needed and torch.finfo(needed).eps < torch.finfo(wanted).eps:
            self.precision = needed if pick_device().type == "cuda" else torch.float32

        # A published model is run as its makers run it, wholly in one dtype.
        self.as_published = not (needed or to_train or adapter_base(self.source))
        self._load(self.source)

    def merge(self) -> None:
        """Fold any adapter into the weights, which are fp32 from then on."""
        if self.adapter:
            self.model = self.adapter.float().merge_and_unload()
            self.adapter = None
            self.precision = torch.float32

    def place(self, device: torch.device) -> None:
        """Make the model ready to run on the device.

        In half precision that is mixed precision: linear layers that do not learn are rounded,
        which autocast would do at every pass, and all other weights are fp32.
        """
        if self.precision == torch.float32:
            if not self.to_train:
                self.merge()
        elif not self.as_published:
            self._mix_precision()
            autocast = functools.partial(torch.autocast, device.type, self.precision)
            _run_within(autocast, self.model, "forward")
            _run_within(autocast, self.model, "generate")  # which calls the encoder itself
            _run_within(autocast, self.model.base_model, "forward")  # which trl calls itself
        self.model.to(device).eval()

    def _load(self, name: str) -> None:
        base = adapter_base(name)
        if base:
            self._load(usable_source(base))
            self.merge()
            self._attach(name)
            return

        record = Record.find(name)
        dtype: torch.dtype | str = "auto"
        if self.as_published or self.precision == torch.float32:
            dtype = self.precision
        elif record:
            dtype = torch.float32
        self.model = hub.load_model(AutoModelForImageTextToText, name, dtype=dtype)
        if record and record.has_adapter and self.precision != torch.float32:
            self._attach(name, ADAPTER)
            self._unmerge()

    def _attach(self, name: str, subfolder: str = "") -> None:
        from peft import PeftModel

        options: dict[str, Any] = {"subfolder": subfolder} if subfolder else {}
        with hub.loading(name):
            self.adapter = PeftModel.from_pretrained(
                self.model, name, is_trainable=self.to_train, torch_device="cpu", **options
            )
        if self.adapter.active_peft_config.is_prompt_learning:
            raise InputError(f"{name} is a learnt prompt; rcot takes adapters such as LoRA")

    @torch.no_grad()
    def _unmerge(self) -> None:
        """Take the adapter's update out of the weights, which leaves those it was trained on."""
        from peft.tuners.lora import LoraLayer

        for layer in self.model.modules():
            if isinstance(layer, LoraLayer):
                layer.get_base_layer().weight.sub_(layer.get_delta_weight("default"))

    def _mix_precision(self) -> None:
        head = self.model.get_output_embeddings()  # it may share the embeddings' weights
        for layer in self.model.modules():
            is_linear = isinstance(layer, torch.nn.Linear) and layer is not head
            for weight in layer.parameters(recurse=False):
                learns = self.to_train and weight.requires_grad
                dtype = self.precision if is_linear and not learns else torch.float32
                weight.data = weight.data.to(dtype)


def _run_within(context: Callable[[], Any], model: Any, name: str) -> None:
    """Have this model's method run within the context, whoever calls it."""
    method = getattr(type(model), name)

    @functools.wraps(method)  # `generate` reads the signature of `forward`
    def wrapped(self: Any, *args: Any, **kwargs: Any) -> Any:
        with context():
            return method(self, *args, **kwargs)

    setattr(model, name, MethodType(wrapped, model))


def least_precision(name: str) -> torch.dtype | None:
    """The coarsest dtype that keeps what rcot taught the model; None if rcot did not train it."""
    record = Record.find(name)
    base = adapter_base(name)
    if base:
        base = usable_source(base)
        base_record = Record.find(base)
        if adapter_base(base) or (base_record and base_record.has_adapter):
            return torch.float32  # the adapter below has to be merged
        return getattr(torch, record.precision) if record else least_precision(base)
    if record:
        if record.has_adapter and not hub.optional_file(name, f"{ADAPTER}/adapter_config.json"):
            return torch.float32  # without adapter/, the update cannot be taken out again
        return getattr(torch, record.precision)
    if hub.optional_file(name, codec.FILE) and hub.load(AutoConfig, name).dtype == torch.float32:
        return torch.float32
    return None


def read_config(name: str) -> tuple[str, Any]:
    """The whole model below any adapters, and its configuration. No weight is loaded."""
    name = usable_source(name)
    base = adapter_base(name)
    if base:
        return read_config(base)
    config = hub.load(AutoConfig, name)
    if config.model_type not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
        raise InputError(f"{name} is a {config.model_type} model, not an image-text-to-text model")
    return name, config


def adapter_base(name: str) -> str | None:
    """The model that an adapter was trained on; None if `name` is no adapter."""
    with hub.loading(name):
        if not find_adapter_config_file(name):
            return None
        from peft import PeftConfig

        base = PeftConfig.from_pretrained(name).base_model_name_or_path
    if not base:
        raise InputError(f"{name}: adapter_config.json names no base_model_name_or_path")
    if os.path.realpath(base) == os.path.realpath(name):
        return None  # transformers loads an adapter that lies among its base's own files
    return str(base)


def usable_source(name: str) -> str:
    """`name`; or for an adapter whose base is gone or has changed, the checkpoint around it."""
    base = adapter_base(name)
    if not base:
        return name
    record = Record.find(name)
    if os.path.isabs(base) and not os.path.isdir(base):
        fault = "is no longer there"
    elif record and record.base_revision and record.base_revision != hub.revision(base):
        fault = "has changed since"
    else:
        return name

    checkpoint = Path(name).resolve().parent
    in_checkpoint = Path(name).resolve().name == ADAPTER and (checkpoint / FILE).is_file()
    if in_checkpoint and Record.find(str(checkpoint)) == record:
        return str(checkpoint)
    raise InputError(
        f"{name} was trained on {base}, which {fault}; set base_model_name_or_path in its "
        "adapter_config.json to where that model is now"
    )
