"""The views that need no kernel once they are drawn: traces, and a GRPO group."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ipywidgets
from matplotlib.figure import Figure

from rcot.eval.runs import open_trace
from rcot.render import page, stills
from rcot.render.group import Group
from rcot.render.media import Layer, Media, Place
from rcot.result import ResultSet
from rcot.runtime.errors import InputError
from rcot.trace import read_traces
from rcot.video import Video
from rcot.widgets.still import WithStill


class _Page(WithStill, ipywidgets.HTML):
    """A widget within other widgets. Alone it shows as plain HTML, which outlives the kernel."""

    page: str

    def _repr_mimebundle_(self, **_: Any) -> Any:
        still = stills.png(self.still())
        html = page.embed(self.page, still)
        return {"text/plain": repr(self), "text/html": html, "image/png": still}


class Viewer(_Page):
    """One trace, or several side by side. Its `page` is the viewer as a whole HTML page.

    Args:
        *traces: Each is a `Result`, a `Trace`, or a path to one.
        titles: A title for each trace.
        video: Where the video has moved to, if it has.
        truth: The true mask of each frame, or a folder of them.
        objects: Which of that folder's objects are the target. By default all are.

    >>> viewer = Viewer("runs/before", "runs/after", titles=["SFT", "GRPO"])
    """

    def __init__(
        self,
        *traces: Any,
        titles: Sequence[str] = (),
        video: Video | Place | None = None,
        truth: Layer | Place | None = None,
        objects: Sequence[int] = (),
    ) -> None:
        super().__init__(layout={"width": "100%", "margin": "0"})
        traces = tuple(one for each in traces for one in _queries(each))
        if titles and len(titles) != len(traces):
            raise InputError(f"{len(titles)} titles for {len(traces)} traces")
        given = {"video": video, "truth": truth, "objects": objects}
        self._show([open_trace(trace, **given) for trace in traces], titles)

    def _show(self, shown: Sequence[Media], titles: Sequence[str] = ()) -> None:
        self._shown = shown
        self._titles = titles
        if shown:
            self.page = page.render_traces(shown, titles)
            self.value = page.embed(self.page)
        else:
            self.page = ""
            self.value = ""

    def still(self) -> Figure:
        if not self._shown:
            return stills.table("No trace is open.", [])
        return stills.traces(self._shown, self._titles)


def _queries(source: Any) -> Sequence[Any]:
    """A result or a file may hold several queries, each of which is shown as its own trace."""
    if isinstance(source, str | os.PathLike):
        return read_traces(Path(source))
    return source if isinstance(source, ResultSet) else [source]


class GroupViewer(_Page):
    """Each rollout's rewards and advantage, with its tokens shaded by weight or by entropy.

    Args:
        group: The rollouts for one prompt, as `sample_group` gives them.

    >>> viewer = GroupViewer(group)
    """

    def __init__(self, group: Group) -> None:
        tokens = [token for rollout in group.rollouts for token in rollout.tokens]
        html = page.render(
            "group",
            group=group,
            flat=len({rollout.reward for rollout in group.rollouts}) == 1,
            most_weight=max([1e-6, *(abs(token.weight) for token in tokens)]),
            most_entropy=max([0.1, *(token.entropy for token in tokens)]),
        )
        super().__init__(page.embed(html), layout={"width": "100%", "margin": "0"})
        self._group = group
        self.page = html

    def still(self) -> Figure:
        return stills.group(self._group)
