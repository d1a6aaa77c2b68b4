"""Training reports its progress through `logging`, under the name `rcot`."""

import logging


class _Printer(logging.Handler):
    """A `StreamHandler` would keep the stdout of its first call, which may since be closed."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), flush=True)


def show_progress() -> None:
    """Print those lines, unless the program has given that logger a handler of its own."""
    if not (logger := logging.getLogger("rcot")).handlers:
        logger.addHandler(_Printer())
        logger.setLevel(logging.INFO)
        logger.propagate = False
