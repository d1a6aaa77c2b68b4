"""An evaluation as a table, in which a row opens its trace."""

import html
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import traitlets
from matplotlib.figure import Figure

from rcot.eval import runs
from rcot.eval.causes import CAUSES
from rcot.render import stills
from rcot.render.media import Place
from rcot.render.page import as_text
from rcot.runtime.errors import InputError
from rcot.widgets.still import WithStill
from rcot.widgets.viewer import Viewer

HERE = Path(__file__).parent


class _Table(anywidget.AnyWidget):
    """The page filters and sorts by itself, and draws only the rows in view."""

    _esm = (HERE / "browser.js").read_text(encoding="utf-8")
    _css = (HERE / "widgets.css").read_text(encoding="utf-8")
    rows = traitlets.List[Any]().tag(sync=True)
    causes = traitlets.Dict(CAUSES).tag(sync=True)
    figure = traitlets.Unicode().tag(sync=True)
    selected = traitlets.Int(-1).tag(sync=True)


class RunBrowser(WithStill, ipywidgets.VBox):
    """An evaluation's rows, to filter and sort, and its failures by cause.

    A click on a row opens its trace. A click on a cause keeps only its rows, and opens the first.

    Args:
        folder: One that `rcot eval` wrote.
        root: Where its dataset has moved to, if it has.

    >>> browser = RunBrowser("runs/davis")
    """

    def __init__(self, folder: Place, *, root: Place | None = None) -> None:
        self._evaluation = runs.Evaluation(Path(folder), None if root is None else Path(root))
        self._items = self._evaluation.items()
        self._table = _Table(rows=[_live_row(item) for item in self._items])
        self._note = ipywidgets.HTML()
        self._viewer = Viewer()
        self._table.figure = self._evaluation.kind.headline.replace("JF", "J&F")
        self._table.observe(lambda change: self._open(self._items[change.new]), "selected")
        super().__init__([self._table, self._note, self._viewer])

    def _open(self, item: runs.Item) -> None:
        self._note.value = "Opening…"
        try:
            media = self._evaluation.load(item.video, item.id)
        except InputError as error:
            self._viewer._show([])
            self._note.value = html.escape(as_text(str(error)))
        else:
            title = f"{item.video}, expression {item.id}" if item.video else f"question {item.id}"
            self._viewer._show([media], [title])
            self._note.value = ""

    def still(self) -> Figure:
        worst_first = sorted(self._items, key=lambda item: -1 if item.score is None else item.score)
        heading = list(vars(worst_first[0]))
        rows = [_still_row(item) for item in worst_first[: stills.SHOWN]]
        title = f"The lowest scores of {len(worst_first)} {self._evaluation.kind.noun}"
        return stills.table(title, [heading, *rows])


def _live_row(item: runs.Item) -> dict[str, Any]:
    row = {}
    for column, value in vars(item).items():
        row[column] = as_text(value) if isinstance(value, str) else value
    return row


def _still_row(item: runs.Item) -> list[object]:
    row = dict(vars(item))
    if item.score is not None:
        row["score"] = round(item.score, 3)
    return ["" if value is None else value for value in row.values()]
