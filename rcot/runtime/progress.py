"""Progress bars. Training reports its progress through `logging`, under the name `rcot`."""

import logging
import sys
import weakref
from typing import Any, TextIO

from tqdm import tqdm

LOG_INTERVAL = 60  # seconds between a bar's updates when stderr goes to a file or a pipe

_bars: weakref.WeakSet[Any] = weakref.WeakSet()


def _in_notebook() -> bool:
    return type(sys.stderr).__module__.startswith("ipykernel")


def message_stream() -> TextIO:
    """Where bars and notices go: stderr, or stdout in a notebook, which shows stderr in red."""
    return sys.stdout if _in_notebook() else sys.stderr


def progress(*args: Any, **options: Any) -> Any:
    """A tqdm bar, with tqdm's arguments, that suits a terminal, a notebook or a log.

    It is text in a notebook too, where tqdm's widget would show an error after a reload.
    """
    stream = message_stream()
    in_terminal = not _in_notebook() and stream.isatty()
    in_log = not _in_notebook() and not stream.isatty()
    if in_log:
        options["mininterval"] = LOG_INTERVAL
        options["maxinterval"] = LOG_INTERVAL
    with tqdm.get_lock():  # another thread may be making a bar too
        if not in_terminal:
            # Only a terminal can move its cursor up. Elsewhere a second bar would add a line for
            # each update, so there is one line, which the outermost bar has.
            options["position"] = 0
            is_nested = any(not bar.disable for bar in _bars)  # tqdm disables a bar as it closes
            if is_nested:
                options["disable"] = True
        new_bar = tqdm(*args, file=stream, **options)
        _bars.add(new_bar)
    return new_bar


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
