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

VIEWS = 3  # how many crops of a major track are compared with words; a minor one gets one
MAJOR = 8  # how many of a scene's tracks, the most prominent first, are major

_matcher = kept()(Matcher)
_reader = kept()(Reader)


class ModelJudge:
    """The `Judge` of one video. The questions that it puts to a model are added to `calls`."""

    def __init__(self, video: Video, scene: Scene) -> None:
        self.video = video
        self.scene = scene
        self.calls: list[Call] = []
        self._embeddings: dict[Track, Array] = {}

    def looks(self, text: str, tracks: Sequence[Track]) -> Array:
        captions = [f"a photo of a {text}"]
        logits = [_matcher().logits(self._embedded(track), captions).mean() for track in tracks]
        return np.array(logits)

    def means(self, query: str, tracks: Sequence[Track]) -> Array:
        likely_classes: set[str] = set()
        for track in tracks:
            likely_classes.update(name for name, share in track.labels.items() if share > 0.15)
        names = sorted(likely_classes)
        if len(names) < 2:
            return np.ones(len(tracks))

        probabilities = np.exp(_reader().by_text(self.calls, query, names))
        shares = []
        for track in tracks:
            shares.append([track.labels.get(name, 0) for name in names])
        return np.array(shares) @ probabilities + 0.02

    def _embedded(self, track: Track) -> Array:
        """SigLIP's embedding of the track's clearest view in each part of its time."""
        if track in self._embeddings:
            return self._embeddings[track]

        count = VIEWS if self.scene.tracks.index(track) < MAJOR else 1
        clarities = clarity(track, self.scene)
        embeddings = []
        for part in np.array_split(np.arange(len(track)), min(count, len(track))):
            clearest = part[clarities[part].argmax()]
            if clarities[clearest] >= 0.4 * clarities.max():
                pixels = self.video[self.scene.frames[track.first + clearest]]
                embeddings.append(_embed_crop(pixels, Box(*track.boxes[clearest].tolist())))
        self._embeddings[track] = np.array(embeddings)
        return self._embeddings[track]


def _embed_crop(pixels: Frame, box: Box) -> Array:
    about = repr((_matcher().models, __version__, pixels.shape, box))
    return cached((about, pixels.tobytes()), lambda: _matcher().embed(pixels, [box])[0])


def clarity(track: Track, scene: Scene) -> Array:
    """For each of its looks, from 0 to 1: how large, whole, sure and uncovered it is there."""
    covered = np.zeros(len(track))
    for other in scene.tracks:
        if other is track:
            continue
        pair = Pair.of(track, other)
        if pair is None:
            continue
        share = pair.overlap * np.minimum(pair.other.body / pair.one.body, 1) ** 2
        other_in_front = pair.other.boxes[:, 3] > pair.one.boxes[:, 3]  # its feet are lower
        share *= np.where(other_in_front, 0.8, 0.4) * pair.other.confidence
        together = slice(pair.one.first - track.first, pair.one.last - track.first + 1)
        covered[together] = np.maximum(covered[together], share)
    whole = 0.6 ** track.cut.sum(axis=1)
    large = np.sqrt(track.body / track.body.max())
    return track.confidence**4 * (1 - covered) * whole * large
