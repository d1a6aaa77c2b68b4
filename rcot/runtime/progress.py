"""Training reports its progress through `logging`, under the name `rcot`."""

import logging
import sys


def show_progress() -> None:
    """Print those lines, unless the program has given that logger a handler of its own."""
    if not (logger := logging.getLogger("rcot")).handlers:
        handler = logging.StreamHandler(sys.stdout)
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        logger.propagate = False
