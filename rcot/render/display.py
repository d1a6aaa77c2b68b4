"""Showing traces: in a notebook, and as a file."""

import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rcot.errors import InputError
from rcot.files import write_text
from rcot.render.media import Media
from rcot.render.page import embed, render_traces
from rcot.render.runs import open_trace
from rcot.trace import Trace


def as_html(trace: Trace) -> str:
    media = open_trace(trace)
    return embed(render_traces([media]), _still(media))


def as_png(trace: Trace) -> bytes | None:
    return _still(open_trace(trace))


def write_page(path: Path, sources: Sequence[str], **given: Any) -> list[str]:
    """Write the viewer for these traces, and return what is missing from it."""
    if path.suffix.lower() not in (".html", ".htm"):  # or it might replace the trace itself
        raise InputError(f"{path}: the page's name must end in .html")
    shown = [open_trace(source, **given) for source in sources]
    write_text(path, render_traces(shown, sources if len(sources) > 1 else ()))
    return [note for media in shown for note in media.missing]


def _still(media: Media) -> bytes | None:
    if not importlib.util.find_spec("matplotlib"):  # a plain install has none
        return None
    from rcot.render import stills

    return stills.png(stills.traces([media]))
