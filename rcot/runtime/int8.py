"""Parts of models in 8-bit integers, run by OpenVINO. Each is converted on first use, and kept.

A part is a function of NumPy arrays, so that only its conversion needs torch.
"""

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
from filelock import FileLock
from numpy.typing import NDArray

from rcot.runtime.device import device_name, pick_device
from rcot.runtime.errors import InputError, first_line
from rcot.runtime.hub import announce
from rcot.runtime.io import write_bytes
from rcot.runtime.options import check_choice

FORMAT = 2  # raise it with any change to what is converted, or to how
OPENVINO = "openvino-int8"
UNROUNDED = "openvino-fp32"
TORCH = "torch"
CAP = "ONEDNN_MAX_CPU_ISA"  # this variable holds OpenVINO to an older set of instructions
CAPTIONS = (  # what a part that reads text is calibrated on
    "a photo of a cat",
    "an astronaut in an orange suit, smiling",
    "cup",
    "a rocket on its launch pad at dusk",
    "the red motorcycle that is parked in a garage",
    "a photo of a tall man with a camera",
)
_reader = ThreadPoolExecutor(2)  # a part takes up to a second to read, while other work goes on

Part = Callable[..., list[NDArray[Any]]]
Calls = Sequence[Sequence[NDArray[Any]]]  # the arguments of each call


def pick_runtime() -> str:
    """OpenVINO on a CPU, if it is installed. `RCOT_RUNTIME=torch` turns it off."""
    wanted = os.environ.get("RCOT_RUNTIME") or None
    check_choice("RCOT_RUNTIME", wanted, (TORCH,))
    if wanted or device_name() != "cpu" or not importlib.util.find_spec("openvino"):
        return TORCH
    return OPENVINO if _has_vnni() and os.environ.get(CAP) != "AVX2" else UNROUNDED


@functools.cache
def _has_vnni() -> bool:
    """Without the vector neural network instructions, 8 bits overflow, and are slower than fp32."""
    if sys.platform == "linux":
        flags = Path("/proc/cpuinfo").read_text().split()
    else:
        import torch

        flags = [name for name, has_it in torch.cpu.get_capabilities().items() if has_it]
    return "avx512_vnni" in flags or "avx_vnni" in flags


def photographs() -> list[NDArray[np.uint8]]:
    """What parts are calibrated on. They come with scikit-image, and are in no benchmark."""
    from skimage import data

    return [data.astronaut(), data.cat(), data.coffee(), data.rocket(), data.stereo_motorcycle()[0]]


def in_torch(module: Any) -> Part:
    """The module as it is, on torch's device."""
    import torch

    device = pick_device()
    module.to(device)

    @torch.inference_mode()
    def run(*inputs: NDArray[Any]) -> list[NDArray[Any]]:
        outputs = module(*(torch.from_numpy(each).to(device) for each in inputs))
        return [each.cpu().numpy() for each in outputs]

    return run


def load(
    model: str,
    revision: str | None,
    part: str,
    build: Callable[[], Any],
    calls: Callable[[], Calls],
    runtime: str,
) -> Part:
    """The part that `build` makes a module of. The module's `round` marks its layers for 8 bits.

    For OpenVINO, a model keeps one file for each part, beside the hub's downloads. It is calibrated
    on some typical `calls`. An array's size along an axis may vary only if it varies among those.
    """
    if runtime == TORCH:
        return in_torch(build())
    openvino, core = _openvino()
    processor = (core.get_property("CPU", "FULL_DEVICE_NAME"), os.environ.get(CAP))
    about = (FORMAT, revision, openvino.__version__, processor)
    folder = folder_of(model, part)
    file = folder / f"{_hash(about)}.blob"
    options = {
        "INFERENCE_NUM_THREADS": _threads(),
        "INFERENCE_PRECISION_HINT": "f32",  # for all that is not in 8 bits
        "ENABLE_CPU_PINNING": False,  # another job may have that core
    }
    with FileLock(folder / "lock"):
        if not file.exists():
            from rcot.runtime.quantize import convert

            announce(f"converting {model}'s {part} for this CPU, which is done only once")
            blob = io.BytesIO()
            converted = convert(openvino, build, calls, in_8_bits=runtime == OPENVINO)
            core.compile_model(converted, "CPU", options).export_model(blob)
            for old in folder.glob("*.blob"):
                old.unlink()
            write_bytes(file, blob.getvalue())
    reading = _reader.submit(_read, file, options)

    def run(*inputs: NDArray[Any]) -> list[NDArray[Any]]:
        compiled, _blob = reading.result()
        return list(compiled([np.ascontiguousarray(each) for each in inputs]).to_tuple())

    return run


def folder_of(model: str, part: str) -> Path:
    return huggingface_hub.cached_assets_path("rcot", _hash(model), part)


def _threads() -> int:
    """As many as torch has, or would have. 0 leaves it to OpenVINO, which takes one a core."""
    if "torch" in sys.modules:
        return sys.modules["torch"].get_num_threads()
    return int(os.environ.get("OMP_NUM_THREADS") or 0)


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
