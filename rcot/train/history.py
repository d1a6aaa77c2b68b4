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
    rows: tuple[dict[str, float], ...]  # each has a "step"
    format: Literal[1] = 1
    left_out: tuple[str, ...] = ()  # why each example that gave no prompt did not

    @staticmethod
    def from_logs(logs: Iterable[Mapping[str, float | None]]) -> "History":
        """One row for each step that was logged, without the figures that were undefined."""
        rows: dict[float | None, dict[str, float]] = {}
        for log in logs:
            if "train_runtime" not in log:
                rows.setdefault(log["step"], {}).update(
                    (key, round(value, 6))
                    for key, value in log.items()
                    if value is not None and not any(word in key for word in _CLOCKS)
                    if not (key.startswith("rewards/") and math.isnan(value))
                )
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
        return {key: values[-1] for key in keys if (values := self.curve(key)[1])}
