"""Films of coloured squares, and stand-ins for the pretrained models that can read them."""

import numpy as np
from clips import save_frames
from scipy import ndimage
from skimage import data

import rcot
from rcot.policy.detr import Found
from rcot.policy.tracks import judge, store
from rcot.video.masks import Masks

RED, BLUE, GREEN = (255, 0, 0), (0, 0, 255), (0, 255, 0)
COLOURS = {"red": RED, "blue": BLUE, "green": GREEN}
GROUND = np.tile(data.gravel()[:240, :, None], (1, 3, 3)) // 2 + 60


def patches(image, colour):
    labelled, _ = ndimage.label((np.asarray(image) == colour).all(axis=2))
    return [rcot.Box(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(labelled)]


def colour_of(image):
    counts = {name: (np.asarray(image) == rgb).all(axis=2).sum() for name, rgb in COLOURS.items()}
    return max(counts, key=counts.get)


def is_true(text, colour):
    """A green square is a kite, and any other a dog. None of them sleeps."""
    words = set(text.rstrip("?").split())
    untrue = {*COLOURS, "kite", "dog", "giraffe", "asleep"} - {colour}
    return not words & untrue - {"kite" if colour == "green" else "dog"}


class ColourDetector:
    """Every patch of pure red or blue is a dog. It does not see green."""

    models = runtime = "colours"

    def everything(self, image, side):
        boxes = patches(image, RED) + patches(image, BLUE)
        return [Found(box, 1.0, {"dog": 1.0}) for box in boxes]


class KiteSource:
    def find(self, picture, name):
        colours = {"kite": [GREEN], "dog": [RED, BLUE]}.get(name, [])
        return [Found(box, 0.5, {name: 1.0}) for rgb in colours for box in patches(picture, rgb)]


class ColourSiglip:
    scale, bias = 1, 0

    def embed(self, pictures):
        return np.array([[colour_of(each) == name for name in COLOURS] for each in pictures], float)

    def embed_texts(self, texts):
        return np.array([[-2 if is_true(t, name) else -14 for name in COLOURS] for t in texts])


class ColourTracker:
    def segment_frame(self, video, frame, targets):
        return self.track(video, {frame: {1: targets[0]}})[frame]

    def track(self, video, prompts):
        ((frame, targets),) = prompts.items()
        x, y = targets[1].box.center
        colour = video[frame][int(y), int(x)]
        masks = Masks(video)
        for index, pixels in enumerate(video):
            masks[index] = (pixels == colour).all(axis=2).astype(np.uint8)
        return masks


def odds_of_yes(picture, question):
    shown = [name for name, rgb in COLOURS.items() if patches(picture, rgb)]
    if not question.startswith("is there"):
        shown = [colour_of(picture)]
    return 3.0 if any(is_true(question, name) for name in shown) else -6.0


def install(monkeypatch):
    monkeypatch.setenv("RCOT_RUNTIME", "torch")
    monkeypatch.setattr(store, "load_detector", lambda rounded: ColourDetector())
    monkeypatch.setattr(store, "load_tracker", lambda name, quality: ColourTracker())
    monkeypatch.setattr(store, "load_siglip", lambda name: ColourSiglip())
    monkeypatch.setattr(judge, "load_siglip", lambda name: ColourSiglip())
    monkeypatch.setattr(judge, "odds_of_yes", odds_of_yes)
    monkeypatch.setattr("rcot.policy.tracks.policy.Owl", KiteSource)


def film(folder, length, *actors, pan=0, side=40):
    """Each actor gives its colour and corner on a frame, or None."""
    frames = []
    for frame in range(length):
        frames.append(GROUND[:, pan * frame :][:, :400].copy())
        for colour, x, y in filter(None, (each(frame) for each in actors)):
            frames[-1][y : y + side, max(x, 0) : max(x + side, 0)] = colour
    return rcot.Video(save_frames(folder / "frames", frames))
