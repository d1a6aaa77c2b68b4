"""A video, a query and a button; and a slider with which to overrule the keyframe."""

import html
import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import ipywidgets
from matplotlib.figure import Figure

from rcot.eval.runs import open_trace
from rcot.inference import Result, segment
from rcot.policy import Policy, as_policy
from rcot.recipes import as_loop
from rcot.render import playback, stills
from rcot.render.media import Place
from rcot.render.page import as_text
from rcot.runtime.errors import InputError
from rcot.runtime.options import RunOptions
from rcot.video import Video, as_video, image_files
from rcot.widgets.still import WithStill
from rcot.widgets.viewer import Viewer

Clip = Video | Place


class Playground(WithStill, ipywidgets.VBox):
    """`videos` is a list, a mapping from names, a folder of them, or one.

    `options` go to `segment`. `result` is the latest run's. No model loads until the first run.
    """

    def __init__(
        self,
        videos: Sequence[Clip] | Mapping[str, Clip] | Place,
        query: str = "",
        *,
        policy: Policy | Place = "auto",
        **options: Any,
    ) -> None:
        # A wrong option should show now, not at the first click.
        inspect.signature(segment).bind(None, None, keyframe=None, **options)
        as_loop(options.get("method", RunOptions.method))
        RunOptions(**{name: options[name] for name in vars(RunOptions()) if name in options})
        self.result: Result | None = None
        self._clips, self._policy, self._options = _named(videos), policy, options
        grow = {"flex": "1 1 16em", "width": "auto"}
        self._video = ipywidgets.Dropdown(options=list(self._clips), description="Video")
        self._query = ipywidgets.Text(query, description="Query", layout=grow)
        self._frame = ipywidgets.IntSlider(description="Keyframe", disabled=True, layout=grow)
        self._run = ipywidgets.Button(description="Run")
        self._again = ipywidgets.Button(description="Track from here", disabled=True)
        self._preview, self._note, self._viewer = ipywidgets.HTML(), ipywidgets.HTML(), Viewer()
        self._log = ipywidgets.Output()  # progress bars, and the traceback of any bug
        self._run.on_click(self._log.capture(clear_output=True)(lambda _: self.run()))
        self._again.on_click(self._log.capture(clear_output=True)(lambda _: self._track_again()))
        self._frame.observe(lambda _: self._draw_preview(), "value")
        row = {"flex_flow": "row wrap", "align_items": "center"}
        super().__init__(
            [
                ipywidgets.HBox([self._video, self._query, self._run], layout=row),
                ipywidgets.HBox([self._frame, self._preview, self._again], layout=row),
                self._note,
                self._log,
                self._viewer,
            ]
        )

    def run(self) -> None:
        """What the Run button does."""
        if result := self._segment(self._clips[self._video.value], self._query.value, None):
            self._own = open_trace(result)
            self._viewer._show([self._own])
            self._frame.max, self._frame.disabled = len(result.video) - 1, False
            self._frame.value, self._again.disabled = result.trace.keyframe or 0, False
            self._draw_preview()

    def _track_again(self) -> None:
        assert self.result
        frame = self._frame.value
        if result := self._segment(self.result.video, self.result.trace.query, frame):
            titles = ["The policy's keyframe", f"Your keyframe, {frame}"]
            self._viewer._show([self._own, open_trace(result)], titles)

    def _segment(self, clip: Clip, query: str, keyframe: int | None) -> Result | None:
        self._note.value, self._run.disabled, self._again.disabled = "Running…", True, True
        note = "It stopped with an error."
        try:
            video = as_video(clip)
            self._policy = as_policy(self._policy)
            self.result = segment(
                video, query, policy=self._policy, keyframe=keyframe, **self._options
            )
            note = ""
            return self.result
        except InputError as error:
            note = str(error)
            return None
        finally:
            self._note.value = html.escape(as_text(note))
            self._run.disabled, self._again.disabled = False, self.result is None

    def _draw_preview(self) -> None:
        assert self.result
        url = playback.encode(self.result.video[self._frame.value], 240, 40_000)
        style = "height: 90px; display: block"
        self._preview.value = f'<img alt="frame {self._frame.value}" style="{style}" src="{url}">'

    def still(self) -> Figure:
        if self.result:
            return self._viewer.still()
        rows = [["videos", ", ".join(self._clips)], ["query", self._query.value]]
        return stills.table("Run this cell in JupyterLab to use the playground.", rows)


def _named(videos: Sequence[Clip] | Mapping[str, Clip] | Place) -> dict[str, Clip]:
    if isinstance(videos, Mapping):
        clips = {as_text(str(name)): clip for name, clip in videos.items()}
    else:
        if isinstance(videos, Video):
            videos = [videos]
        elif isinstance(videos, str) or not isinstance(videos, Sequence):
            path = Path(videos)
            if not path.exists():
                raise InputError(f"{path}: no such file or folder")
            videos = (
                sorted(path.glob("[!.]*")) if path.is_dir() and not image_files(path) else [path]
            )
        names = [(clip.path if isinstance(clip, Video) else Path(clip)).name for clip in videos]
        clips = {
            as_text(name if names.count(name) == 1 else f"{name} ({number})"): clip
            for number, (name, clip) in enumerate(zip(names, videos, strict=True), 1)
        }
    if not clips:
        raise InputError("the playground needs at least one video")
    return clips
