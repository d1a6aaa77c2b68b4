"""A video, a query and a button; then overrule the keyframe, or correct the mask with a click."""

import html
import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import traitlets
from matplotlib.figure import Figure

from rcot.data.pairing import query_key
from rcot.eval.runs import open_trace
from rcot.inference import segment
from rcot.policy import Policy, as_policy
from rcot.recipes import as_loop
from rcot.render import playback, stills
from rcot.render.media import Place
from rcot.render.page import as_text
from rcot.result import Result
from rcot.runtime.errors import InputError
from rcot.runtime.options import RunOptions, check_choice
from rcot.video import Video, as_video, image_files
from rcot.video.masks import MAX_TARGETS
from rcot.video.overlay import paint
from rcot.widgets.still import WithStill
from rcot.widgets.viewer import Viewer

Clip = Video | Place
HERE = Path(__file__).parent
HELP = "Click the target, or drag a box around it. Shift-click what is not part of it."


class _Picker(anywidget.AnyWidget):
    """One frame, which sends where it was clicked as shares of its width and height."""

    _esm = (HERE / "picker.js").read_text(encoding="utf-8")
    _css = (HERE / "widgets.css").read_text(encoding="utf-8")
    picture = traitlets.Unicode().tag(sync=True)
    frame = traitlets.Int().tag(sync=True)
    busy = traitlets.Bool().tag(sync=True)


class Playground(WithStill, ipywidgets.VBox):
    """Run a query on a video, and then correct the result by hand.

    `result` is the latest result, with any corrections. Each video keeps its own, and no model
    loads until the first run.

    Args:
        videos: One video, a list of them, a mapping from names to them, or a folder of them.
        query: What the text box holds at first.
        suggestions: Queries to offer as buttons, by the name that a video has in the menu.
        policy: A policy, or anything that `load_policy` takes.
        **options: Passed to `segment`.

    >>> playground = Playground("my/videos", "the dog", quality="fast")
    """

    def __init__(
        self,
        videos: Sequence[Clip] | Mapping[str, Clip] | Place,
        query: str = "",
        *,
        suggestions: Mapping[str, Sequence[str]] | None = None,
        policy: Policy | Place = "auto",
        **options: Any,
    ) -> None:
        _check_options(options)
        self._clips = _named(videos)
        # For each video, the policy's own result and then each change to it.
        self._histories: dict[str, list[Result]] = {name: [] for name in self._clips}
        self._opened: Video | None = None  # the chosen video, if it can be read
        self._suggestions = suggestions or {}
        for name in self._suggestions:
            check_choice("the video of a suggestion", name, tuple(self._clips))
        self._policy = policy
        self._options = options
        self._make_controls(query)
        self._connect_controls()
        row = {"flex_flow": "row wrap", "align_items": "center"}
        first = ipywidgets.HBox([self._video, self._query, self._run], layout=row)
        self._suggested = ipywidgets.HBox(layout=row)
        changes = [self._again, self._second, self._back]
        second = ipywidgets.HBox([self._frame, self._target, *changes], layout=row)
        results = [self._picker, self._note, self._log, self._viewer]
        super().__init__([first, self._suggested, second, *results])
        self._choose_video()

    def _make_controls(self, query: str) -> None:
        grow = {"flex": "1 1 16em", "width": "auto"}
        self._video = ipywidgets.Dropdown(options=list(self._clips), description="Video")
        self._query = ipywidgets.Text(query, description="Query", layout=grow)
        self._frame = ipywidgets.IntSlider(description="Frame", layout=grow)
        self._target = ipywidgets.BoundedIntText(1, min=1, max=MAX_TARGETS, description="Target")
        self._target.layout.width = "11em"
        self._picker = _Picker()
        self._note = ipywidgets.HTML()
        self._viewer = Viewer()
        self._log = ipywidgets.Output()  # progress bars, and the traceback of any bug
        self._run = ipywidgets.Button(description="Run")
        self._again = ipywidgets.Button(description="Track from here")
        self._second = ipywidgets.Button(description="Take the runner-up")
        self._back = ipywidgets.Button(description="Undo")

    def _connect_controls(self) -> None:
        logged = self._log.capture(clear_output=True)
        self._run.on_click(logged(lambda _: self.run()))
        self._again.on_click(logged(lambda _: self._track_again()))
        self._second.on_click(logged(lambda _: self._change(self._history[-1].with_runner_up)))
        self._video.observe(logged(lambda _: self._choose_video()), "value")
        self._back.on_click(logged(lambda _: self._undo()))
        self._query.on_msg(logged(lambda *_: self.run()))  # its only message is Enter
        self._picker.on_msg(logged(lambda _, click, __: self._correct(**click)))
        self._frame.observe(lambda _: self._draw(), "value")

    @property
    def _history(self) -> list[Result]:
        return self._histories[self._video.value]

    @property
    def result(self) -> Result | None:
        return self._history[-1] if self._history else None

    def run(self) -> None:
        """What the Run button does."""
        clip = self._opened or self._clips[self._video.value]
        query = self._query.value
        self._change(lambda: self._segment(as_video(clip), query, None), afresh=True)

    def _choose_video(self) -> None:
        """Show the video that the menu names, with its own result and suggestions."""
        name = self._video.value
        self._suggested.children = [self._offer(text) for text in self._suggestions.get(name, ())]
        self._opened = None
        try:
            self._opened = self.result.video if self.result else as_video(self._clips[name])
            self._frame.max = len(self._opened) - 1
            note = HELP if self._history else "Type a query, and press Run."
        except InputError as error:
            note = str(error)
        if self._history:
            self._query.value = self._history[0].trace.query
        self._note.value = html.escape(as_text(note))
        self._show()

    def _offer(self, query: str) -> ipywidgets.Button:
        """A button that puts the query into the text box."""
        button = ipywidgets.Button(description=query, layout={"width": "auto"})
        button.on_click(lambda _: setattr(self._query, "value", query))
        return button

    def _track_again(self) -> None:
        first = self._history[0]
        if query_key(first.trace.query) != query_key(self._query.value):
            self._note.value = "The query has changed, so press Run first."
            return
        self._change(lambda: self._segment(first.video, first.trace.query, self._frame.value))

    def _correct(self, frame: int, kind: str, place: list[float]) -> None:
        """`kind` is an argument of `Result.correct`. `place` is in shares of the frame's sides."""
        result = self.result
        if result is None:
            self._note.value = "Press Run first. A click then corrects the result."
            return
        sides = (result.video.width, result.video.height) * 2
        pixels = [share * side for share, side in zip(place, sides, strict=False)]
        given: Any = {kind: pixels}
        self._change(lambda: result.correct(frame, target=self._target.value, **given))

    def _undo(self) -> None:
        if len(self._history) > 1:
            self._history.pop()
        self._show()

    def _segment(self, video: Video, query: str, keyframe: int | None) -> Result:
        self._policy = as_policy(self._policy)
        return segment(video, query, policy=self._policy, keyframe=keyframe, **self._options)

    def _change(self, make: Callable[[], Result], afresh: bool = False) -> None:
        """Make a result and show it. With `afresh`, it replaces the whole history."""
        self._note.value = "Running…"
        note = "It stopped with an error."
        self._enable(idle=False)
        try:
            result = make()
            note = HELP
            if afresh:
                self._history[:] = [result]
                self._opened = result.video
                self._frame.max = len(result.video) - 1
                keyframe = result.trace.keyframe
                self._frame.value = 0 if keyframe is None else keyframe
            else:
                self._history.append(result)
            self._show()
        except InputError as error:
            note = str(error)
        finally:
            self._note.value = html.escape(as_text(note))
            self._enable(idle=True)

    def _enable(self, idle: bool) -> None:
        has_result = len(self._history) > 0
        has_changes = len(self._history) > 1
        self._run.disabled = not idle
        self._picker.busy = not idle
        self._video.disabled = not idle
        self._frame.disabled = self._opened is None
        self._second.disabled = not (idle and self.result and self.result.trace.runner_up)
        self._target.disabled = not has_result
        self._again.disabled = not (idle and has_result)
        self._back.disabled = not (idle and has_changes)

    def _show(self) -> None:
        if len(self._history) < 2:
            self._viewer._show([open_trace(result) for result in self._history])
        else:
            first = self._history[0]
            latest = self._history[-1]
            title = f"Your keyframe, {latest.trace.keyframe}"
            if latest.trace.corrections:
                title = "Corrected"
            self._viewer._show([open_trace(first), open_trace(latest)], ["The policy's own", title])
        self._draw()
        self._enable(idle=True)

    def _draw(self) -> None:
        video = self._opened
        if video is None:
            self._picker.picture = ""
            return
        frame = min(self._frame.value, len(video) - 1)
        picture = video[frame]
        if self.result:
            picture = paint(picture, self.result.masks[frame])
        self._picker.frame = frame
        self._picker.picture = playback.encode(video.as_displayed(picture), 720, 150_000)

    def still(self) -> Figure:
        if self.result:
            return self._viewer.still()
        rows = [["videos", ", ".join(self._clips)], ["query", self._query.value]]
        return stills.table("Run this cell in JupyterLab to use the playground.", rows)


def _check_options(options: Mapping[str, Any]) -> None:
    """Raise now for a wrong option of `segment`, and not at the first click."""
    inspect.signature(segment).bind(None, None, keyframe=None, **options)
    as_loop(options.get("method", RunOptions.method))
    run_options = {name: options[name] for name in vars(RunOptions()) if name in options}
    RunOptions(**run_options)


def _named(videos: Sequence[Clip] | Mapping[str, Clip] | Place) -> dict[str, Clip]:
    """Each video under a name of its own, for the menu."""
    if isinstance(videos, Mapping):
        clips = list(videos.values())
        names = [as_text(str(name)) for name in videos]
    else:
        clips = _listed(videos)
        paths = [clip.path if isinstance(clip, Video) else Path(clip) for clip in clips]
        names = [as_text(path.name) for path in paths]
    if not clips:
        raise InputError("the playground needs at least one video")
    if len(set(names)) < len(names):  # numbering only the twins could give a third one's name
        names = [f"{name} ({number})" for number, name in enumerate(names, 1)]
    return dict(zip(names, clips, strict=True))


def _listed(videos: Sequence[Clip] | Clip) -> list[Clip]:
    if isinstance(videos, Video):
        return [videos]
    if isinstance(videos, Sequence) and not isinstance(videos, str):
        return list(videos)
    path = Path(videos)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_dir() and not image_files(path):
        return [*sorted(path.glob("[!.]*"))]
    return [path]
