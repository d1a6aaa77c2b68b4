"""Showing traces: in a notebook, and as a file."""

import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rcot.eval.runs import open_trace
from rcot.render.page import embed, render_traces
from rcot.runtime.errors import InputError
from rcot.runtime.output import OutputFile
from rcot.trace import Trace, read_traces


def bundle(trace: Trace) -> dict[str, Any]:
    """The viewer, and a picture for readers that will not load it."""
    media = open_trace(trace)
    page = render_traces([media])
    if not importlib.util.find_spec("matplotlib"):  # a plain install has none
        return {"text/html": embed(page)}
    from rcot.render import stills

    still = stills.png(stills.traces([media]))
    return {"text/html": embed(page, still), "image/png": still}


def write_page(
    path: Path, sources: Sequence[str], overwrite: bool = False, **given: Any
) -> list[str]:
    """Write the viewer for these traces, and return what is missing from it."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: the page's name must end in .html")
    titles = []
    traces = []
    for source in sources:
        for trace in read_traces(Path(source)):
            titles.append(source)
            traces.append(trace)
    files = sorted({trace.origin.path.resolve() for trace in traces if trace.origin.path})
    run = {"traces": list(map(str, files))}
    output = OutputFile(path, "view", run, files, overwrite, _is_rcots_page)
    output.check()
    shown = [open_trace(trace, **given) for trace in traces]
    output.write(render_traces(shown, titles if len(sources) > 1 else ()))
    return [note for media in shown for note in media.missing]


def _is_rcots_page(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<title>rcot: " in file.read(1024)
