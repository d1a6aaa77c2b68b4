"""Loading a module of networks.py, which imports torch only if the runtime or a conversion must."""

from collections.abc import Callable
from typing import Any

from rcot.runtime import hub, int8


def load_part(
    model: str, module: str, calls: Callable[[], int8.Calls], runtime: str | None = None
) -> int8.Part:
    """The class named `module`, with the weights of `model`. `int8.load` explains the `calls`."""

    def build() -> Any:
        from rcot.policy import networks

        return getattr(networks, module)(model)

    hub.needed_file(model, "config.json")  # which tells the revision
    revision = hub.revision(model)
    return int8.load(model, revision, module, build, calls, runtime or int8.pick_runtime())
