"""Showing traces: in a notebook, and as a file."""

import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rcot.eval.runs import open_trace
from rcot.render.page import embed, render_traces
from rcot.runtime.errors import InputError
from rcot.runtime.io import write_text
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


def write_page(path: Path, sources: Sequence[str], **given: Any) -> list[str]:
    """Write the viewer for these traces, and return what is missing from it."""
    if path.suffix.lower() not in (".html", ".htm"):  # or it might replace the trace itself
        raise InputError(f"{path}: the page's name must end in .html")
    titles, traces = zip(
        *((s, trace) for s in sources for trace in read_traces(Path(s))), strict=True
    )
    shown = [open_trace(trace, **given) for trace in traces]
    write_text(path, render_traces(shown, titles if len(sources) > 1 else ()))
    return [note for media in shown for note in media.missing]
