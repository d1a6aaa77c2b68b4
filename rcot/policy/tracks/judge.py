"""The pretrained models that answer what boxes cannot. Each is loaded when a query needs it."""

import time
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from rcot.policy.blip import odds_of_yes
from rcot.policy.reader import which_class
from rcot.policy.siglip import SIGLIP, load_siglip
from rcot.policy.tracks import views
from rcot.policy.tracks.colours import colour_shares, colours_in
from rcot.policy.tracks.scene import Array, Scene, Track
from rcot.policy.tracks.store import TrackStore
from rcot.policy.tracks.views import View
from rcot.policy.tracks.weights import Cues
from rcot.policy.tracks.wording import Wording
from rcot.trace import Call

MAJOR = 5  # at first, so many of a scene's tracks get two crops, and the others one
VIEWS = 5  # a closer look has so many


class Note(NamedTuple):
    """One value that a closer look found."""

    wording: Wording
    track: Track
    cue: str
    value: float


class ModelJudge:
    """The `Judge` of one query. The questions that it puts to a model are added to `calls`."""

    def __init__(self, store: TrackStore, scene: Scene, calls: list[Call]) -> None:
        self.store = store
        self.scene = scene
        self.calls = calls
        self._matches: dict[tuple[str, Track], float] = {}
        self._texts: dict[str, Array] = {}
        self._classes: dict[tuple[str, ...], Array] = {}
        self._notes: tuple[Note, ...] = ()

    def looks(self, text: str, tracks: Sequence[Track]) -> Array:
        for track in tracks:
            if (text, track) not in self._matches:
                count = 2 if track in self.scene.tracks[:MAJOR] else 1
                crops = views.best_views(track, self.scene, count)
                self._matches[text, track] = self.logits(text, crops).mean()
        return np.array([self._matches[text, track] for track in tracks])

    def means(self, query: str, tracks: Sequence[Track]) -> Array:
        likely_classes: set[str] = set()
        for track in tracks:
            likely_classes.update(name for name, share in track.labels.items() if share > 0.15)
        names = sorted(likely_classes)
        if len(names) < 2:
            return np.ones(len(tracks))
        asked = (query, *names)
        if asked not in self._classes:
            self._classes[asked] = which_class(query, names, self.calls)
        shares = [[track.labels.get(name, 0) for name in names] for track in tracks]
        return np.array(shares) @ self._classes[asked] + 0.02

    def closer(self, wording: Wording, tracks: Sequence[Track]) -> Cues:
        values: dict[str, dict[Track, list[float]]] = defaultdict(dict)
        for note in self._notes:
            if note.wording == wording:
                values[note.cue].setdefault(note.track, []).append(note.value)
        cues = {}
        for name, by_track in values.items():
            cues[name] = np.array([fmean(by_track.get(track, [np.nan])) for track in tracks])
        return cues

    def note(self, wording: Wording, track: Track, cue: str, value: float) -> None:
        """Keep what a closer look found. Several values of one cue are averaged."""
        self._notes += (Note(wording, track, cue, float(value)),)

    def compare(self, wording: Wording, track: Track, view: View) -> None:
        """Measure what tells a track from its look-alikes: more crops, and its mask's colours."""
        more_views = views.best_views(track, self.scene, VIEWS)
        noun = self.logits(wording.noun, more_views)
        gains = self.logits(wording.phrase, more_views) - noun
        self.note(
            wording,
            track,
            "more crops: noun",
            (noun - self.logits(wording.kind, more_views)).mean(),
        )
        self.note(wording, track, "more crops: phrase", gains.mean())
        for step in wording.steps:
            gains = self.logits(f"{wording.noun} {step.phrase}", more_views) - noun
            if step.negated:
                self.note(wording, track, "more crops: denied words", -gains.mean())
            else:  # an action may last only a moment
                self.note(wording, track, "more crops: words", (gains.mean() + gains.max()) / 2)

        named = colours_in(" ".join([wording.phrase, *_looks(wording, negated=False)]))
        denied = colours_in(" ".join(_looks(wording, negated=True)))
        if named or denied:
            pixels = self.store.video[view.frame][self.store.mask(*view)]
            if len(pixels):
                shares = colour_shares(pixels)
                logs = [np.log(shares[name] + 0.02) for name in named]
                logs += [-np.log(shares[name] + 0.02) for name in denied]
                self.note(wording, track, "colours", fmean(logs))

    def question(self, wording: Wording, track: Track, view: View) -> None:
        """Ask BLIP whether the track is what the words say."""
        whole = self._ask(view.frame, None, f"is there a {wording.description}?")
        self.note(wording, track, "asked: frame", log_expit(whole))
        crop = self._ask(view.frame, view, f"is this a {wording.phrase}?")
        self.note(wording, track, "asked: subject", log_expit(crop))
        for step in wording.steps:
            odds = self._ask(view.frame, view, f"is the {wording.noun} {step.phrase}?")
            if step.negated:
                self.note(wording, track, "asked: denied words", log_expit(-odds))
            else:
                self.note(wording, track, "asked: words", log_expit(odds))

    def _ask(self, frame: int, view: View | None, question: str) -> float:
        started = time.perf_counter()
        picture = self.store.picture(frame)
        where = f"[frame {frame}]"
        if view:
            picture = views.crop(picture, view.box, margin=0.2)
            where = "[frame {}, around {:.0f} {:.0f} to {:.0f} {:.0f}]".format(frame, *view.box)
        odds = odds_of_yes(picture, question)
        reply = f"P(yes) = {np.exp(log_expit(odds)):.2f}"
        seconds = time.perf_counter() - started
        self.calls.append(Call("reselect", (frame,), f"{where}\n{question}", reply, seconds))
        return odds

    def logits(self, text: str, crops: Sequence[View]) -> Array:
        """SigLIP's, for each crop."""
        embeddings = np.array([self.store.embedding(*view) for view in crops])
        siglip = load_siglip(SIGLIP)
        if text not in self._texts:
            self._texts[text] = siglip.embed_texts([f"a photo of a {text}"])[0]
        return embeddings @ self._texts[text] * siglip.scale + siglip.bias


def _looks(wording: Wording, negated: bool) -> list[str]:
    return [s.phrase for s in wording.steps if s.name == "looks" and s.negated == negated]
