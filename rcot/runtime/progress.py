"""Progress bars. Training reports its progress through `logging`, under the name `rcot`."""

import logging
import sys
from typing import Any

from tqdm import tqdm


def progress(*args: Any, **options: Any) -> Any:
    """tqdm as text, also in a notebook: its widget would show an error there after a reload."""
    return tqdm(*args, file=sys.stdout if "ipykernel" in sys.modules else None, **options)


class _Printer(logging.Handler):
    """A `StreamHandler` would keep the stdout of its first call, which may since be closed."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), flush=True)


def show_progress() -> None:
    """Print what the `rcot` logger logs, unless the program has given it a handler of its own."""
    logger = logging.getLogger("rcot")
    if not logger.handlers:
        logger.addHandler(_Printer())
        logger.setLevel(logging.INFO)
        logger.propagate = False
