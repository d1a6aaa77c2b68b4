"""Where models run, and in which precision. torch is imported only when it is needed."""

import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rcot.runtime.errors import InputError, first_line
from rcot.runtime.options import check_choice

if TYPE_CHECKING:
    import torch


def device_name() -> str:
    """`pick_device` as text. A Linux machine with no GPU's driver need not wait for torch."""
    name = os.environ.get("RCOT_DEVICE")
    if name == "cpu" or (not name and sys.platform == "linux" and not has_gpu_driver()):
        return "cpu"
    return str(pick_device())


def has_gpu_driver() -> bool:
    """Whether Linux has AMD's or NVIDIA's."""
    if os.path.exists("/dev/kfd"):
        return True
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def pick_device() -> "torch.device":
    """`RCOT_DEVICE` if it is set; otherwise CUDA, then Apple's MPS, then the CPU."""
    import torch

    name = os.environ.get("RCOT_DEVICE")
    if name:
        try:
            return torch.empty(0, device=name.lower()).device
        except (RuntimeError, AssertionError, ImportError) as error:  # as torch reports it
            raise InputError(f"RCOT_DEVICE={name}: {first_line(error)}") from error
    if torch.cuda.is_available():
        # Each of the processes that accelerate starts has its own GPU.
        index = int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count()
        torch.cuda.set_device(index)  # or each would also take memory on the first
        return torch.device("cuda", index)
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def pick_dtype(device: "torch.device") -> "torch.dtype":
    """The precision for a language model: `RCOT_DTYPE`, or bf16 only where the hardware has it.

    Emulated bf16 is about 80 times slower than fp32 on an AVX2 processor.
    """
    import torch

    name = os.environ.get("RCOT_DTYPE")
    if name:
        check_choice("RCOT_DTYPE", name, ("float32", "bfloat16", "float16"))
        return getattr(torch, name)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    if device.type == "mps":
        return torch.bfloat16 if torch.backends.mps.is_macos_or_newer(14, 0) else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Let torch use this many threads for a while."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def free_memory() -> None:
    """Give back the GPU memory that deleted models held, before other processes need it.

    >>> del policy
    >>> free_memory()
    """
    import torch

    gc.collect()
    torch.cuda.empty_cache()
