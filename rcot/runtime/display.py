"""How a trace is shown in a notebook.

The viewer stands on most of rcot, and most of rcot stands on `Trace`. So a trace does not import
the viewer: the package's `__init__` puts it here.
"""

from collections.abc import Callable
from typing import Any

show_trace: Callable[[Any], dict[str, Any]]  # gives a MIME bundle
