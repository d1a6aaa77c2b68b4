"""An evaluation's folder: whose it is, and keeping each result with the example that it answers."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from PIL import Image

from rcot.data.evaluated import (
    MASKS,
    RUN_FILE,
    TRACES,
    Saved,
    read_saved,
    results_for,
    saved_results,
)
from rcot.eval import scoring
from rcot.eval.benchmark import Benchmark
from rcot.runtime.errors import InputError
from rcot.runtime.io import is_rcots, write_text, writing
from rcot.runtime.output import Output
from rcot.trace import Trace
from rcot.video.masks import PALETTE, Masks

ASIDE = "set-aside"  # results that no example has now, each as `segment` would have saved it
FEWER = "first-"  # starts the name of a folder with the scores of fewer examples than were run


@dataclass(frozen=True)
class EvaluationFolder:
    """An example's trace is in `traces/` and its masks in `predictions/`, under its `place`."""

    path: Path
    benchmark: Benchmark

    def everything(self, inputs: Sequence[Path] = ()) -> Output:
        """The results and their scores, as a set that may be removed to start afresh."""
        traces_aside = filter(is_rcots, self.path.glob(f"{ASIDE}/*/trace.json"))
        aside = [f"{ASIDE}/{trace.parent.name}" for trace in traces_aside]
        names = [MASKS, TRACES, *aside, *self._score_names(), RUN_FILE]
        return Output(self.path, names, inputs=inputs, overwrite=True, wrote=self._wrote)

    def remove(self, inputs: Sequence[Path]) -> None:
        self.everything(inputs).remove()
        for metrics in self.path.glob(f"{FEWER}*/{scoring.METRICS}"):
            if is_rcots(metrics):
                replace(self.scores(metrics.parent), inputs=inputs, overwrite=True).remove()

    def scores(self, folder: Path) -> Output:
        """The evaluation's own scores, in this folder or in one below it."""
        return Output(folder, self._score_names(), run={"predictions": self.benchmark.stored})

    def clear_scores(self, folder: Path) -> None:
        """They can be worked out again. Any that were edited, or are another's, are set aside."""
        try:
            self.scores(folder).check()
        except InputError:
            aside = self._new_aside()
            for name in self._score_names():
                _move(folder / name, aside / name)
        self.scores(folder).remove()

    def arrange(self, examples: Sequence[Any]) -> None:
        """Put each result where its example now stands, and set aside those that have none.

        Every result that moves is first set aside, so two may change places, and a stop at any
        moment leaves a folder that this can finish.
        """
        placed = saved_results(self.path)
        wanted = self._places_of(examples, placed)
        staying = []
        for saved in placed:
            if wanted.get(saved.trace) == self._place(saved):
                staying.append(saved)
        if len(staying) < len(placed):
            self.clear_scores(self.path)
        for saved in placed:
            if wanted.get(saved.trace) != self._place(saved):
                self._vacate(self._place(saved), keep=not saved.failed)
        aside = self._set_aside()
        wanted = self._places_of(examples, [*staying, *aside]) if aside else {}
        for saved in aside:
            if saved.trace in wanted:
                place = wanted[saved.trace]
                self._vacate(place)
                _move_masks(saved.masks, self._masks(place))
                _move(saved.trace, self._trace(place))

    def lacks_a_result(self, example: Any) -> bool:
        return not self._trace(self.benchmark.place(example)).is_file()

    def finished(self, example: Any, video_is_here: bool) -> Trace | None:
        """The example's trace, if it did not fail and its files are whole. Call `arrange` first."""
        place = self.benchmark.place(example)
        try:
            trace = Trace.load(self._trace(place))
        except InputError:  # a power cut can cut a file off; doing it again reports any other cause
            return None
        if trace.outcome == "failed":
            return None
        if not video_is_here:  # scoring says so, and the work is not lost
            return trace
        if trace.is_question:
            return trace if trace.settings.get("type", example.type) == example.type else None
        return trace if _has_whole_masks(self._masks(place), example, trace) else None

    def save(self, example: Any, trace: Trace, masks: Masks | None) -> None:
        """Whatever lay in its place is set aside, unless that is only a failed trace."""
        place = self.benchmark.place(example)
        earlier = read_saved(self._trace(place), self._masks(place), place)
        self._vacate(place, keep=not (earlier and earlier.failed))
        if masks is not None and trace.has_masks:
            with writing(self._masks(place)):
                masks.save(self._masks(place))
        write_text(self._trace(place), trace.to_json())  # last: it marks the masks as whole

    def _places_of(self, examples: Sequence[Any], results: Sequence[Saved]) -> dict[Path, Path]:
        """By each result's trace, the place of its example."""
        pairs = zip(examples, results_for(examples, results), strict=True)
        return {saved.trace: self.benchmark.place(example) for example, saved in pairs if saved}

    def _vacate(self, place: Path, keep: bool = True) -> None:
        trace = self._trace(place)
        masks = self._masks(place)
        if any(masks.glob("*.png")) or (keep and trace.exists()):
            aside = self._new_aside()
            _move_masks(masks, aside / "masks")
            _move(trace, aside / "trace.json")
        trace.unlink(missing_ok=True)

    def _set_aside(self) -> list[Saved]:
        results = []
        for trace in sorted(self.path.glob(f"{ASIDE}/*/trace.json")):
            saved = read_saved(trace, trace.with_name("masks"), Path())
            if saved:
                results.append(saved)
        return results

    def _new_aside(self) -> Path:
        """Making the folder is what takes its number, as several processes may want one."""
        with writing(self.path / ASIDE):
            (self.path / ASIDE).mkdir(exist_ok=True)
            for number in itertools.count(len(os.listdir(self.path / ASIDE)) + 1):
                with contextlib.suppress(FileExistsError):
                    (self.path / ASIDE / str(number)).mkdir()
                    break
        return self.path / ASIDE / str(number)

    def _wrote(self, file: Path) -> bool:
        """Results move with their rows, so they are known by their content and not by a record."""
        top, *below = file.relative_to(self.path).parts
        if file.suffix == ".json":
            return top != MASKS and is_rcots(file)
        if top == MASKS:
            return self._trace(Path(*below).parent).is_file() and _has_rcots_palette(file)
        if top == ASIDE:
            return _has_rcots_palette(file)
        return not below and is_rcots(self.path / scoring.METRICS)

    def _score_names(self) -> list[str]:
        replies = [] if self.benchmark.stored == MASKS else [self.benchmark.stored]
        return [*replies, *scoring.outputs(self.benchmark)]

    def _place(self, saved: Saved) -> Path:
        return saved.trace.relative_to(self.path / TRACES).with_suffix("")

    def _trace(self, place: Path) -> Path:
        return self.path / TRACES / f"{place}.json"

    def _masks(self, place: Path) -> Path:
        return self.path / MASKS / place


def _has_whole_masks(folder: Path, example: Any, trace: Trace) -> bool:
    """A PNG has checksums, so one that was cut off or damaged can be told without decoding it."""
    try:
        names = example.names()
        for name in names:
            with Image.open(folder / f"{name}.png") as image:
                image.verify()
                if image.size != (trace.video.width, trace.video.height):
                    return False
    except (InputError, OSError, SyntaxError, IndexError, Image.DecompressionBombError):
        return False
    return len(names) == trace.video.length


def _has_rcots_palette(file: Path) -> bool:
    try:
        with Image.open(file, formats=["PNG"]) as image:
            return image.palette is not None and bytes(image.palette.palette) == PALETTE.tobytes()
    except (OSError, SyntaxError, Image.DecompressionBombError):
        return False


def _move_masks(source: Path, destination: Path) -> None:
    """Any other file in the folder is not rcot's, and stays."""
    for mask in sorted(source.glob("*.png")):
        _move(mask, destination / mask.name)


def _move(source: Path, destination: Path) -> None:
    """If it is there. A folder of one result's goes too, once it is empty."""
    if not os.path.lexists(source):
        return
    with writing(destination):
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, destination)
    if source.parent.name != TRACES:
        with contextlib.suppress(OSError):  # it holds something else
            source.parent.rmdir()
