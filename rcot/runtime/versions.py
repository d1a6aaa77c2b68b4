"""The versions of the libraries on which a result depends."""

import functools
import platform
from importlib.metadata import version

from rcot import __version__

LIBRARIES = ("torch", "transformers", "peft", "numpy", "av", "pillow", "opencv-python-headless")


@functools.cache
def versions(*more: str) -> dict[str, str]:
    libraries = {name: version(name) for name in (*LIBRARIES, *more)}
    return {"python": platform.python_version(), "rcot": __version__, **libraries}
