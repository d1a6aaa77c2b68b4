"""The pretrained models that answer what boxes cannot. Each is loaded when a plan needs it."""

from collections.abc import Sequence

import numpy as np

from rcot import __version__
from rcot.policy.proposals import Matcher
from rcot.policy.tracks.relations import Pair
from rcot.policy.tracks.scene import Array, Scene, Track
from rcot.policy.vqa_scores import Reader
from rcot.runtime.cache import cached
from rcot.runtime.keeping import kept
from rcot.trace import Box, Call
from rcot.video import Frame, Video

VIEWS = 3  # crops of a track; of a minor one in a crowd, one
MAJOR = 8

_matcher = kept()(Matcher)
_reader = kept()(Reader)


class ModelJudge:
    """For one video. Its questions go into `calls`."""

    def __init__(self, video: Video, scene: Scene) -> None:
        self.video, self.scene = video, scene
        self.calls: list[Call] = []
        self._crops: dict[Track, Array] = {}

    def looks(self, text: str, tracks: Sequence[Track]) -> Array:
        words = [f"a photo of a {text}"]
        return np.array(
            [_matcher().logits(self._embedded(track), words).mean() for track in tracks]
        )

    def means(self, query: str, tracks: Sequence[Track]) -> Array:
        names = sorted({name for t in tracks for name, share in t.labels.items() if share > 0.15})
        if len(names) < 2:
            return np.ones(len(tracks))
        chances = np.exp(_reader().by_text(self.calls, query, names))
        return (
            np.array([[t.labels.get(name, 0) for name in names] for t in tracks]) @ chances + 0.02
        )

    def _embedded(self, track: Track) -> Array:
        """Its clearest view in each part of its time."""
        if track not in self._crops:
            count = VIEWS if self.scene.tracks.index(track) < MAJOR else 1
            merit, views = clarity(track, self.scene), []
            for part in np.array_split(np.arange(len(track)), min(count, len(track))):
                if merit[best := part[merit[part].argmax()]] >= 0.4 * merit.max():
                    pixels = self.video[self.scene.frames[track.first + best]]
                    views.append(_view(pixels, Box(*track.boxes[best].tolist())))
            self._crops[track] = np.array(views)
        return self._crops[track]


def _view(pixels: Frame, box: Box) -> Array:
    key = repr((_matcher().models, __version__, pixels.shape, box)), pixels.tobytes()
    return cached(key, lambda: _matcher().embed(pixels, [box])[0])


def clarity(track: Track, scene: Scene) -> Array:
    """For each of its looks, from 0 to 1: how large, whole, sure and uncovered it is there."""
    covered = np.zeros(len(track))
    for other in scene.tracks:
        if other is not track and (pair := Pair.of(track, other)):
            own = slice(pair.one.first - track.first, pair.one.last - track.first + 1)
            share = pair.overlap * np.minimum(pair.other.body / pair.one.body, 1) ** 2
            in_front = pair.other.boxes[:, 3] > pair.one.boxes[:, 3]
            share *= np.where(in_front, 0.8, 0.4) * pair.other.confidence
            covered[own] = np.maximum(covered[own], share)
    whole = 0.6 ** track.cut.sum(axis=1)
    return track.confidence**4 * (1 - covered) * whole * np.sqrt(track.body / track.body.max())
