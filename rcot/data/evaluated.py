"""The results in a folder that `rcot eval` wrote, and the examples that they belong to."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rcot.data.example import Example
from rcot.data.pairing import Asked, content, options_text, pair, query_key
from rcot.runtime.errors import InputError
from rcot.runtime.fingerprint import digest
from rcot.trace import Trace

RUN_FILE = "run.json"  # the evaluation's settings
TRACES = "traces"
MASKS = "predictions"

# The names of two of a trace's settings.
VIDEO_DIGEST = "video_digest"
VIDEO_NAME = "video_name"


@dataclass(frozen=True)
class Saved:
    """One example's result: its files, and what it answers."""

    trace: Path
    masks: Path
    asked: Asked
    failed: bool
    video_path: Path
    damaged: tuple[int, ...]  # frames of the video
    is_named: bool  # False in version 0.1, which noted no name and hashed videos in another way


def evaluation_at(path: Path, stored: str) -> Path | None:
    """The evaluation's folder, if `path` is that or the predictions `stored` in it."""
    folder = path.parent if path.name == stored else path
    if (folder / RUN_FILE).is_file() and (folder / TRACES).is_dir():
        return folder
    return None


def saved_results(folder: Path) -> list[Saved]:
    """All that have a whole trace."""
    results = []
    for file in sorted((folder / TRACES).rglob("*.json")):
        place = file.relative_to(folder / TRACES).with_suffix("")
        saved = read_saved(file, folder / MASKS / place, place)
        if saved:
            results.append(saved)
    return results


def read_saved(file: Path, masks: Path, place: Path) -> Saved | None:
    """None if the trace cannot be read, as after a power cut. Its example then has no result."""
    try:
        trace = Trace.load(file)
    except InputError:
        return None
    failed = trace.outcome == "failed"
    asked = Asked(
        video=trace.settings.get(VIDEO_NAME, "/".join(place.parent.parts)),
        id=place.name,
        query=trace.query,
        options=None if failed else options_text(trace.options),
        digest=trace.settings.get(VIDEO_DIGEST),
    )
    is_named = VIDEO_NAME in trace.settings
    return Saved(file, masks, asked, failed, Path(trace.video.path), trace.video.damaged, is_named)


def results_for(
    examples: Sequence[Example], results: Sequence[Saved], share: bool = False
) -> list[Saved | None]:
    """Each example's result, if it has one. `share` is as for `pair`."""
    queries = {query_key(saved.asked.query) for saved in results}
    # Only the videos of examples that may have a result are hashed.
    candidates = [e for e in examples if query_key(e.query) in queries]
    by_source = {e.source: e for e in candidates}
    digests = {source: content(e) for source, e in by_source.items()}
    wanted = []
    for e in examples:
        options = options_text(getattr(e, "options", ()))
        wanted.append(Asked(e.video, e.id, e.query, options, digests.get(e.source)))
    older = _OlderTraces(candidates, digests)
    offered = [saved.asked if saved.is_named else older.asked(saved) for saved in results]
    pairs = pair(wanted, offered, share)
    return [results[pairs[n]] if n in pairs else None for n in range(len(examples))]


class _OlderTraces:
    """Says of a trace of version 0.1 what a present one says itself."""

    def __init__(self, examples: Sequence[Example], digests: dict[Path, str | None]) -> None:
        self.examples = examples
        self.digests = digests

    def asked(self, saved: Saved) -> Asked:
        asked = saved.asked
        if asked.digest:
            asked = replace(asked, digest=self._present_digests.get(asked.digest, asked.digest))
        if not asked.video:  # a question's trace lies in no folder of its video's
            asked = replace(asked, video=self._video_name(saved))
        return asked

    def _video_name(self, saved: Saved) -> str:
        """The name of the one video whose path ends most like the trace's."""
        videos = self._by_stem.get(saved.video_path.stem, {})
        traced = saved.video_path.with_suffix("")
        likeness = {name: shared_ending(path, traced) for name, path in videos.items()}
        best = [name for name in likeness if likeness[name] == max(likeness.values())]
        return best[0] if len(best) == 1 else str(saved.video_path)

    @functools.cached_property
    def _by_stem(self) -> dict[str, dict[str, Path]]:
        videos: dict[str, dict[str, Path]] = {}
        for example in self.examples:
            path = example.source.with_suffix("")
            videos.setdefault(path.name, {})[example.video] = path
        return videos

    @functools.cached_property
    def _present_digests(self) -> dict[str, str]:
        readable = {path: now for path, now in self.digests.items() if now and path.exists()}
        return {digest([path]): now for path, now in readable.items()}


def shared_ending(first: Path, second: Path) -> int:
    """How many of their last parts are the same."""
    count = 0
    for one, other in zip(reversed(first.parts), reversed(second.parts), strict=False):
        if one != other:
            break
        count += 1
    return count
