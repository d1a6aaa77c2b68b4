"""Measuring time and memory, and a row of the table."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import torch

from rcot.runtime import processes

T = TypeVar("T")


@dataclass(frozen=True)
class Row:
    """`aim` is the least `ratio` that rcot sets itself. Without the peer, there are no figures."""

    work: str
    peer: str
    results: str
    seconds: float | None = None
    peer_seconds: float | None = None
    aim: float | None = None
    agrees: bool | None = None
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def ratio(self) -> float | None:
        return self.peer_seconds / self.seconds if self.seconds and self.peer_seconds else None


def now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def timed(work: Callable[..., T], *args: Any) -> tuple[T, float]:
    started = now()
    return work(*args), now() - started


def alone(work: Callable[..., T], *args: Any) -> tuple[T, float]:
    """The result from a fresh process, and its peak memory in MB: the GPU's, if it used one."""
    with processes.pool(1) as pool:
        return pool.submit(_with_peak, work, *args).result()


def _with_peak(work: Callable[..., T], *args: Any) -> tuple[T, float]:
    result = work(*args)
    if torch.cuda.is_initialized():
        return result, torch.cuda.max_memory_allocated() / 1e6
    if sys.platform == "linux":  # where a child's ru_maxrss starts at its parent's
        status = Path("/proc/self/status").read_text()
        return result, int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    import resource

    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
