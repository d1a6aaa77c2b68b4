"""SAM2 at a small input: every quality but `exact`. Once converted, it needs no torch."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from rcot.runtime import hub, int8
from rcot.runtime.device import device_name
from rcot.runtime.errors import InputError
from rcot.runtime.options import QUALITIES, Quality
from rcot.trace import Box, Target
from rcot.tracking.bank import Array, Bank, View, from_points, square
from rcot.tracking.base import SAM3, Cue, Tracker, box_of, points_of, read_config
from rcot.tracking.follower import Follower, Group
from rcot.tracking.reuse import STORES
from rcot.tracking.search_window import Patch, Window, merged
from rcot.video import Played, Video
from rcot.video.masks import Mask

KEYFRAME_CONTEXT = 1.75  # with less around a box, SAM2 may take all that is in it for the object
WIDE = 96  # channels at the start of SAM2-tiny's encoder; a narrower one gains nothing from 8 bits


class QuickTracker(Tracker):
    """The weights are read on first use, so masks that are in the cache need no model."""

    def __init__(self, name: str, quality: str, settings: Quality | None = None) -> None:
        self.name = name
        self.device = device_name()
        self.quality = quality
        self.settings = settings or QUALITIES[quality]
        config = read_config(name)
        if config["model_type"] in SAM3:
            raise InputError(f"SAM3 tracks only at exact quality, not {quality}")
        self.reach = config["max_object_pointers_in_encoder"]
        if config["vision_config"]["backbone_config"]["hidden_size"] >= WIDE:
            self.runtime = int8.pick_runtime()
        self.models = {name: hub.revision(name)}
        self.about = repr((self.models, quality, self.settings, self.runtime, self.device))

        self.network = Network(self, min(self.settings.size, config["image_size"]))
        self.sharper = None  # makes a keyframe's mask, from a larger input
        if self.settings.keyframe_size:
            self.sharper = Network(self, min(self.settings.keyframe_size, config["image_size"]))
        if not hub.is_downloaded(name):  # fetch the weights, or refuse, before any other work
            self.network.part("Encoder")

    def start(self, video: Video) -> "_Memory":
        self.prepare()
        return _Memory(self, video)

    def start_still(self, video: Video) -> "_Memory":
        return _Memory(self, video, remembers=False)

    def prepare(self) -> None:
        """Begin to read the parts that a box needs. OpenVINO does so on another thread."""
        first = self.sharper or self.network
        first.part("Encoder")
        first.part("FromPoints")
        if self.sharper:
            self.network.part("Encoder")
            self.network.part("FromMask")
        for name in ("Memorise", "Recall", "Decoder"):
            self.network.part(name)


class Network:
    """SAM2's parts for one size of input. Each is loaded, or converted, when it is first needed."""

    def __init__(self, tracker: QuickTracker, size: int) -> None:
        self.name = tracker.name
        self.revision = tracker.models[tracker.name]
        self.runtime = tracker.runtime
        self.fitted = bool(tracker.settings.context)
        self.size = size
        self._parts: dict[str, int8.Part] = {}

    def __call__(self, name: str, *inputs: Array) -> list[Array]:
        return self.part(name)(*inputs)

    def part(self, name: str) -> int8.Part:
        if name not in self._parts:
            build = functools.partial(self._build, name)
            calls = functools.partial(self._calls, name)
            part = f"{name}-{self.size}"
            self._parts[name] = int8.load(
                self.name, self.revision, part, build, calls, self.runtime
            )
        return self._parts[name]

    @functools.cached_property
    def model(self) -> Any:
        """What the parts share, if torch runs them."""
        return self._load()

    def _load(self) -> Any:
        from rcot.tracking.parts import load_model

        return load_model(self.name, self.size, self.fitted)

    def _build(self, name: str) -> Any:
        """Conversion spoils a model, so each converted part has one of its own."""
        from rcot.tracking import parts

        return getattr(parts, name)(self.model if self.runtime == int8.TORCH else self._load())

    def _calls(self, name: str) -> int8.Calls:
        from rcot.tracking.parts import decoder_calls

        if name == "Encoder":
            return [[square(photo, self.size)] for photo in int8.photographs()]
        if name in ("Recall", "Memorise"):
            return self._practice[name]
        return list(decoder_calls(name))

    @functools.cached_property
    def _practice(self) -> dict[str, list[Any]]:
        """The calls that each part gets in torch, while it tracks a pan over some photographs."""
        in_torch = functools.cache(lambda name: int8.in_torch(self._build(name)))
        calls: dict[str, list[Any]] = {"Recall": [], "Memorise": []}

        def recorded(name: str, *inputs: Array) -> list[Array]:
            calls.get(name, []).append(inputs)
            return in_torch(name)(*inputs)

        for photo in int8.photographs():
            video = Played(np.stack([np.roll(photo, 12 * step, axis=1) for step in range(4)]))
            whole = Window(0, 0, video.width, video.height)
            box = Box(*np.tile([video.width, video.height], 2) * [0.25, 0.1, 0.75, 0.8])
            views = [View.of(self, self.size, frame, whole) for frame in video]
            views[-1] = views[-1].near(Window(0, 0, video.width // 2, video.height // 2))
            bank = Bank(recorded, QUALITIES["balanced"], reach=len(video))
            bank.point_out(0, views[0], Target(box))
            for frame in range(1, len(video)):
                bank.look(frame, views[frame], 1)
        return calls


class _Memory:
    """The objects of one video. One that `remembers` nothing can only be prompted."""

    def __init__(self, tracker: QuickTracker, video: Video, remembers: bool = True) -> None:
        self.tracker = tracker
        self.remembers = remembers
        self.group = Group(video, tracker.settings, self._encode)
        self.whole = self.group.whole
        # With a search window, each query sees the frames in its own way.
        self.store = None if tracker.settings.context else STORES.get(video)

    @property
    def scores(self) -> dict[int, float]:
        return {number: follower.score for number, follower in self.group.followers.items()}

    def prompt(self, frame: int, targets: Mapping[int, Cue]) -> Mask:
        context = self.tracker.settings.context
        window = self._window_for(targets.values(), context)
        sharper = self.tracker.sharper
        if sharper and not any(isinstance(cue, np.ndarray) for cue in targets.values()):
            wider = self._window_for(targets.values(), KEYFRAME_CONTEXT)
            view = View.of(sharper, sharper.size, self.group.read(frame), wider)
            mask = self._segment(sharper, view, targets)
            if not self.remembers:
                return mask
            targets = {number: mask == number for number in targets}
        elif not self.remembers:
            return self._segment(self.tracker.network, self.group.encode(frame, window), targets)

        view = self.group.encode(frame, window)
        patches = {}
        for number, cue in targets.items():
            follower = self._follower(number)
            if isinstance(cue, np.ndarray):
                near = view.near(self._window_for([cue], context))
                seen = follower.bank.show(frame, near, cue, is_keyframe=True)
            else:
                seen = follower.bank.point_out(frame, view, cue)
            follower.prompted[frame] = seen
            patches[number] = seen.patch
        return merged(patches, self.whole)

    def sweep(self, start: int, frames: range) -> Iterator[tuple[int, Mask]]:
        followers = self.group.followers
        sweeps = {number: follower.sweep(start, frames) for number, follower in followers.items()}
        for frame in frames:
            patches = {number: next(sweep) for number, sweep in sweeps.items()}
            yield frame, merged(patches, self.whole)

    def mend(self, frame: int, mask: Mask) -> None:
        for number, follower in self.group.followers.items():
            if frame not in follower.prompted:
                follower.mend(frame, mask == number)

    def _follower(self, number: int) -> Follower:
        tracker = self.tracker
        if number not in self.group.followers:
            bank = Bank(tracker.network, tracker.settings, tracker.reach)
            self.group.followers[number] = Follower(self.group, bank)
        return self.group.followers[number]

    def _segment(self, network: Network, view: View, targets: Mapping[int, Cue]) -> Mask:
        patches = {}
        for number, cue in targets.items():
            if isinstance(cue, np.ndarray):
                patches[number] = Patch(self.whole, cue.astype(np.float32))
            else:
                logits, _, _ = from_points(network, view, cue)
                patches[number] = view.patch(logits, self.tracker.settings.cubic)
        return merged(patches, self.whole)

    def _window_for(self, cues: Iterable[Cue], context: float | None) -> Window:
        """A window around the cues, or the whole frame unless each has a box."""
        if not context:
            return self.whole
        boxes = []
        for cue in cues:
            box = box_of(cue)
            if not box:
                return self.whole
            boxes.append(box)
            boxes += [Box(x, y, x, y) for x, y in points_of(cue)]
        return self.whole.around(boxes, context)

    def _encode(self, frame: int, window: Window) -> View:
        network = self.tracker.network

        def encode() -> View:
            return View.of(network, network.size, self.group.read(frame), window)

        if self.store:
            return self.store.kept((self.tracker, frame), encode)
        return encode()
