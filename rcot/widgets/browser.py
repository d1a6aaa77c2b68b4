"""An evaluation as a table, in which a row opens its trace."""

import html
from dataclasses import replace
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import traitlets
from matplotlib.figure import Figure

from rcot.eval import runs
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
    figure = traitlets.Unicode().tag(sync=True)
    selected = traitlets.Int(-1).tag(sync=True)


class RunBrowser(WithStill, ipywidgets.VBox):
    """`folder` is one that `rcot eval` wrote. `root` says where its dataset has moved to."""

    def __init__(self, folder: Place, *, root: Place | None = None) -> None:
        self._run = runs.Evaluation(Path(folder), None if root is None else Path(root))
        self._items = self._run.items()
        rows = [
            {k: as_text(v) if isinstance(v, str) else v for k, v in vars(item).items()}
            for item in self._items
        ]
        self._table, self._note, self._viewer = _Table(rows=rows), ipywidgets.HTML(), Viewer()
        self._table.figure = self._run.kind.headline.replace("JF", "J&F")
        self._table.observe(lambda change: self._open(self._items[change.new]), "selected")
        super().__init__([self._table, self._note, self._viewer])

    def _open(self, item: runs.Item) -> None:
        self._note.value = "Opening…"
        try:
            media = self._run.load(item.video, item.id)
        except InputError as error:
            self._viewer._show([])
            self._note.value = html.escape(as_text(str(error)))
        else:
            self._viewer._show(
                [media],
                [f"{item.video}, expression {item.id}" if item.video else f"question {item.id}"],
            )
            self._note.value = ""

    def still(self) -> Figure:
        worst = sorted(self._items, key=lambda item: -1 if item.score is None else item.score)
        rounded = [replace(i, score=i.score and round(i.score, 3)) for i in worst[: stills.SHOWN]]
        rows = [["" if v is None else v for v in vars(item).values()] for item in rounded]
        title = f"The lowest scores of {len(worst)} {self._run.kind.noun}"
        return stills.table(title, [list(vars(worst[0])), *rows])
