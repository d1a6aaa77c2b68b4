"""A training run's curves, kept beside its weights."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rcot.runtime.io import read_json, to_line, write_text

FILE = "history.json"
# These differ between two runs that are otherwise the same, or start again when one resumes.
_CLOCKS = ("time", "second", "flos", "num_tokens")


@dataclass(frozen=True)
class History:
    """What a training run logged. Training returns one, and saves it in the model's folder.

    Args:
        rows: The figures of each logged step, by name. Each row has a "step".
        format: The version of the file.
        left_out: For each example that gave no prompt, the reason.

    >>> steps, losses = History.load(Path("runs/sft")).curve("loss")
    """

    rows: tuple[dict[str, float], ...]
    format: Literal[1] = 1
    left_out: tuple[str, ...] = ()

    @staticmethod
    def from_logs(logs: Iterable[Mapping[str, float | None]]) -> "History":
        """One row for each step of a trainer's logs, without the figures that were undefined."""
        rows: dict[float | None, dict[str, float]] = {}
        for log in logs:
            is_final_summary = "train_runtime" in log
            if is_final_summary:
                continue
            row = rows.setdefault(log["step"], {})
            for key, value in log.items():
                if value is None or any(word in key for word in _CLOCKS):
                    continue
                is_unused_reward = key.startswith("rewards/") and math.isnan(value)
                if not is_unused_reward:
                    row[key] = round(value, 6)
        # In order of name, as a resumed trainer gives them.
        return History(tuple(dict(sorted(row.items())) for row in rows.values()))

    @staticmethod
    def load(folder: Path) -> "History":
        return read_json(folder / FILE, History)

    def save(self, folder: Path) -> None:
        write_text(folder / FILE, to_line(self))

    def curve(self, key: str) -> tuple[list[float], list[float]]:
        """The steps at which `key` was logged, and its values."""
        rows = [row for row in self.rows if key in row]
        return [row["step"] for row in rows], [row[key] for row in rows]

    def last(self, *keys: str) -> dict[str, float]:
        """The latest value of each of these keys that was ever logged."""
        latest = {}
        for key in keys:
            _, values = self.curve(key)
            if values:
                latest[key] = values[-1]
        return latest
