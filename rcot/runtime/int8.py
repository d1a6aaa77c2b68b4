"""Parts of models in 8-bit integers, run by OpenVINO. Each is converted on first use, and kept."""

import functools
import hashlib
import importlib.util
import io
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import torch
from filelock import FileLock
from torch import Tensor, nn

from rcot.runtime.errors import InputError, first_line
from rcot.runtime.hub import announce
from rcot.runtime.io import write_bytes
from rcot.runtime.options import check_choice

FORMAT = 1  # raise it with any change to what is converted, or to how
OPENVINO = "openvino-int8"
TORCH = "torch"
_reader = ThreadPoolExecutor(1)  # a part takes up to a second to read, while other work goes on

Part = Callable[..., list[Tensor]]
Calls = Sequence[Sequence[Tensor]]  # the arguments of each call


def pick_runtime(device: torch.device) -> str:
    """OpenVINO, if it is installed and the CPU has VNNI. `RCOT_RUNTIME=torch` turns it off.

    VNNI are the vector neural network instructions. Without them, sums of 8-bit products overflow
    and are little faster.
    """
    wanted = os.environ.get("RCOT_RUNTIME") or None
    check_choice("RCOT_RUNTIME", wanted, (TORCH,))
    if wanted or device.type != "cpu" or not importlib.util.find_spec("openvino"):
        return TORCH
    capabilities = torch.cpu.get_capabilities()
    if capabilities.get("avx512_vnni") or capabilities.get("avx_vnni"):  # Arm lists neither
        return OPENVINO
    return TORCH


def load(
    model: str, revision: str | None, part: str, make: Callable[[], tuple[nn.Module, Calls]]
) -> Part:
    """The part as a function of tensors. `make` gives its module and some typical calls.

    A model keeps one file for each part, beside the hub's downloads. A tensor's size along an axis
    may vary only if it varies among those calls.
    """
    openvino, core = _openvino()
    about = (FORMAT, revision, openvino.__version__, core.get_property("CPU", "FULL_DEVICE_NAME"))
    folder = huggingface_hub.cached_assets_path("rcot", _hash(model), part)
    file = folder / f"{_hash(about)}.blob"
    options = {
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "INFERENCE_PRECISION_HINT": "f32",  # for all that is not in 8 bits
        "ENABLE_CPU_PINNING": False,  # another job may have that core
    }
    with FileLock(folder / "lock"):
        if not file.exists():
            from rcot.runtime.quantize import convert

            announce(f"converting {model}'s {part} to 8 bits, which is done only once")
            with torch.inference_mode(False), torch.no_grad():
                converted = convert(openvino, *make())
            blob = io.BytesIO()
            core.compile_model(converted, "CPU", options).export_model(blob)
            for old in folder.glob("*.blob"):
                old.unlink()
            write_bytes(file, blob.getvalue())
    reading = _reader.submit(_read, file, options)

    def run(*inputs: Tensor) -> list[Tensor]:
        compiled, _blob = reading.result()
        outputs = compiled([each.contiguous().numpy() for each in inputs])
        return [torch.from_numpy(each) for each in outputs.to_tuple()]

    return run


def _read(file: Path, options: dict[str, Any]) -> tuple[Any, Any]:
    """The compiled model, and the mapped file that holds its weights and so must outlive it."""
    openvino, core = _openvino()
    try:
        blob = openvino.Tensor(np.memmap(file, np.uint8, mode="c"), shared_memory=True)
        return core.import_model(blob, "CPU", options), blob
    except (RuntimeError, ValueError) as error:
        raise InputError(f"{file} is damaged ({first_line(error)}); delete it") from error


def _hash(about: object) -> str:
    return hashlib.sha256(repr(about).encode()).hexdigest()[:16]


@functools.cache
def _openvino() -> tuple[Any, Any]:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # so it cannot report use
    import openvino

    return openvino, openvino.Core()
