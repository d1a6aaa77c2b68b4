"""The folder that holds the results of one video: what is in it, and what may replace that."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rcot.data.pairing import query_key
from rcot.runtime.errors import InputError
from rcot.runtime.io import is_rcots
from rcot.runtime.output import REMEDY, Output, edited_files
from rcot.trace import Trace, VideoInfo, read_traces
from rcot.video import Video, image_files

OUTPUTS = ("masks", "overlay.mp4", "trace.html", "trace.json")
# These say where and with which libraries a run was made. A rerun elsewhere is the same run.
INCIDENTAL = ("device", "runtime", "dtype", "url", "rcot", "versions", "video_digest")


class ResultFolder:
    """`out`, as a place for results on `video`. `inputs` are any other paths that they need."""

    def __init__(
        self, out: Path, video: Video, overwrite: bool = False, inputs: Sequence[Path] = ()
    ) -> None:
        self.out = out
        self.video = video
        self.output = Output(
            out, OUTPUTS, inputs=[video.path, *inputs], overwrite=overwrite, wrote=self._wrote
        )
        self._usual_files: set[Path] | None = None

    def traces(self) -> list[Trace]:
        """Those that are there now. None if the file is cut off, as after a power cut."""
        try:
            return read_traces(self.out / "trace.json")
        except InputError:
            return []

    def check(self, planned: Sequence[Trace]) -> None:
        """Refuse, before any work, if results with these traces could not be saved."""
        self.output.check()
        self.refuse_loss(planned)

    def refuse_loss(self, traces: Sequence[Trace]) -> None:
        """Each result that is there must be among the new ones: made again, or corrected more."""
        if self.output.overwrite:
            return
        successors = list(traces)
        finished = [earlier for earlier in self.traces() if earlier.outcome != "failed"]
        for earlier in sorted(finished, key=lambda trace: -len(trace.corrections)):
            candidates = [t for t in successors if query_key(t.query) == query_key(earlier.query)]
            losses = [_loss(earlier, trace) for trace in candidates]
            if None not in losses:
                loss = losses[0] if losses else "which is another query"
                raise InputError(
                    f"{self.out} holds a result for {earlier.query[:80]!r}, {loss}; {REMEDY}"
                )
            successors.remove(candidates[losses.index(None)])

    def _wrote(self, path: Path) -> bool:
        """For a folder without records: whether its trace accounts for this file."""
        if self._usual_files is None:
            self._usual_files = self._list_usual_files()
        return path in self._usual_files

    def _list_usual_files(self) -> set[Path]:
        if not is_rcots(self.out / "trace.json"):
            return set()
        files = {self.out / name for name in OUTPUTS if name != "masks"}
        for trace in self.traces():
            if trace.has_masks:
                folder = self.out / trace.origin.masks.relative_to(self.out.absolute())
                names = _frame_names(trace.video, self.video)
                files.update(folder / f"{name}.png" for name in names)
        return files


def edited_masks(trace: Trace) -> set[Path]:
    """The masks in a loaded trace's folder that someone has changed since they were saved."""
    path = trace.origin.path
    return set(edited_files(path.parent, "masks")) if path else set()


def continues(trace: Trace, earlier: Trace) -> bool:
    """Whether both come from the very same run of the policy, whatever was corrected since."""
    if (trace.query, trace.timings) != (earlier.query, earlier.timings):
        return False
    return bool(trace.timings) or same_video(trace.video, earlier.video)


def same_video(first: VideoInfo, second: VideoInfo) -> bool:
    """By content. A trace of version 0.1 knows only the size, and how the first frame looks."""
    if first.identity and second.identity:
        return first.identity == second.identity
    if (first.length, first.width, first.height) != (second.length, second.width, second.height):
        return False
    if first.names != second.names:
        return False
    if first.thumbnail and second.thumbnail and first.thumbnail != second.thumbnail:
        return False
    has_moved = not Path(second.path).exists()
    return has_moved or Path(first.path).resolve() == Path(second.path).resolve()


def _loss(earlier: Trace, trace: Trace) -> str | None:
    """What would be lost if `trace` took the place of an `earlier` one for the same query."""
    if not same_video(trace.video, earlier.video):
        return "on another video, or another part of it"
    if trace.corrections[: len(earlier.corrections)] != earlier.corrections:
        return "with corrections that this one lacks"
    if not set(earlier.painted) <= set(trace.painted):
        return "with masks that were edited by hand"
    if earlier.settings.get("keyframe") not in (None, trace.settings.get("keyframe")):
        return "with a keyframe that was chosen by hand"
    if earlier.settings.get("plan") != trace.settings.get("plan"):
        return "made with another plan"
    if trace.outcome == "failed":
        return "and this run failed"
    is_answer = trace.outcome == "answered"
    if is_answer != (earlier.outcome == "answered") or trace.options != earlier.options:
        return "which was asked in another way"
    settings = json.loads(trace.to_json())["settings"]  # as the earlier ones were read
    if trace.settings.get("keyframe") is not None:  # that is a correction, and it skips the rounds
        settings.pop("keyframe")
        settings.pop("max_rounds", None)
    # A model that was not needed may not have been downloaded, and then it has no revision.
    known = {name: revision for name, revision in earlier.models.items() if revision}
    models = {name: revision for name, revision in trace.models.items() if revision}
    differing = _differing(earlier.settings, settings) + _differing(known, models)
    if differing:
        return f"made with other settings ({', '.join(differing)})"
    return None


def _differing(earlier: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """The settings that both know, and that differ."""
    names = []
    for name, value in now.items():
        if name in INCIDENTAL or name not in earlier:
            continue
        if isinstance(value, dict) and isinstance(earlier[name], dict):
            names += [f"{name}.{inner}" for inner in _differing(earlier[name], value)]
        elif value != earlier[name]:
            names.append(name)
    return names


def _frame_names(info: VideoInfo, video: Video) -> Sequence[str]:
    """Those of a traced video. If it has gone, the `video` at hand may be it."""
    path = Path(info.path)
    if info.names:
        return info.names
    if path.is_dir():
        return [file.stem for file in image_files(path)]
    if not path.exists() and len(video) == info.length:
        return video.names
    return [f"{frame:05}" for frame in range(info.length)]
