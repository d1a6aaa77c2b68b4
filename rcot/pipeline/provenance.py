"""The commit, versions and hardware that a report was made with."""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rcot.runtime.versions import versions


def describe(root: Path) -> dict[str, Any]:
    import torch

    from rcot.runtime.device import pick_device

    device = pick_device()
    hardware = {"processor": _processor(), "cores": os.cpu_count(), "device": str(device)}
    if device.type == "cuda":
        hardware["gpu"] = torch.cuda.get_device_name(device)
    changes = _git(root, "status", "--porcelain", "--", "rcot", "notebooks", "dvc.yaml")
    return {
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "commit": _git(root, "rev-parse", "HEAD"),
        "uncommitted_changes": None if changes is None else bool(changes),
        "versions": versions("trl", "datasets", "dvc", "papermill"),
        "hardware": hardware | {"system": f"{platform.system()} {platform.machine()}"},
    }


def in_all(parts: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """A stage's provenance: that of the part that was made last, with the time of them all."""
    latest = max(parts.values(), key=lambda part: part["started"])
    seconds = {name: part["seconds"] for name, part in parts.items()}
    resumed = any(part.get("resumed") for part in parts.values())
    return {**latest, "resumed": resumed, "seconds": sum(seconds.values()), "parts": seconds}


def _git(root: Path, *arguments: str) -> str | None:
    """None for a copy that has no git history."""
    if not shutil.which("git"):
        return None
    done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True)
    return None if done.returncode else done.stdout.strip()


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return match[1] if match else platform.processor()
