"""One composite video: cut-outs that act out a script before a photograph."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter, ImageOps, ImageStat

from rcot.data.composite.catalogue import CutOut, Pictures
from rcot.data.scripts.script import Script, area, draw_script, shared_areas
from rcot.video import Frame
from rcot.video.masks import Mask

SIZE = (640, 360)
FRAMES = (16, 20)
SHARES = (0.12, 0.7)  # the range of a look-alike's size, over the frame's height
KIND_ODDS = {"person": 4, "animal": 9, "vehicle": 4, "thing": 3}
COATS = {"black": (30, 28, 30), "white": (225, 222, 215), "brown": (115, 72, 40)}
PAINTS = {
    "red": (190, 30, 35),
    "yellow": (225, 195, 40),
    "green": (45, 135, 60),
    "blue": (40, 80, 180),
}


@dataclass(frozen=True, eq=False)
class Composite:
    """The actor `cast[i]` follows row i of the script, and has the value i + 1 in the masks."""

    script: Script
    cast: list[CutOut]
    frames: list[Frame]
    masks: list[Mask]

    def visible(self) -> list[int]:
        """The actors that show well enough, on at least three frames, to be asked about."""
        pixels = [np.bincount(mask.ravel(), minlength=len(self.cast) + 1) for mask in self.masks]
        shown = np.transpose(pixels)[1:]
        whole = np.minimum(area(self.script.boxes), math.prod(SIZE))
        good_frames = np.sum(shown > 0.15 * whole, axis=1)
        return np.flatnonzero(good_frames >= 3).tolist()


def draw_composite(rng: Generator, pictures: Pictures) -> Composite:
    """A random scene of look-alikes, and one or two objects of another name.

    Args:
        rng: The source of chance.
        pictures: What it may be made of.

    >>> pictures = read_pictures(catalogue_path("skimage"), "val")
    >>> draw_composite(np.random.default_rng(0), pictures).frames[0].shape
    (360, 640, 3)
    """
    subject = _choose(rng, pictures.objects)
    other = _choose(rng, [each for each in pictures.objects if not each.could_be(subject)])
    script = _script(rng, (subject.aspect, other.aspect))
    cast = _lookalikes(rng, subject, pictures.objects, script.lookalikes)
    cast += [other] * (len(script.actors) - script.lookalikes)
    photograph = pictures.backgrounds[rng.integers(len(pictures.backgrounds))]
    backdrops = _backdrops(rng, photograph, script)
    light = np.array(ImageStat.Stat(backdrops[0]).mean)
    cast = [_lit(rng, cut_out, light) for cut_out in cast]

    masks = [Image.new("L", SIZE) for _ in backdrops]
    poses = [_poses(rng, script, index, cut_out) for index, cut_out in enumerate(cast)]
    for time, (backdrop, mask) in enumerate(zip(backdrops, masks, strict=True)):
        if script.horizon is not None:
            backdrop.paste("black", mask=_shadows(script, time))
        for index in np.argsort(-script.depths[:, time], kind="stable").tolist():
            if time in poses[index]:
                _paste(poses[index][time], script.boxes[index, time], index + 1, backdrop, mask)
    return Composite(script, cast, _filmed(rng, backdrops), [np.asarray(mask) for mask in masks])


def _script(rng: Generator, aspects: tuple[float, float]) -> Script:
    """One in which both kinds stay for a while, and no actor is mostly hidden by another."""
    length = int(rng.integers(*FRAMES, endpoint=True))
    share = math.exp(rng.uniform(*np.log(SHARES)))
    while True:
        script = draw_script(rng, length, SIZE, (share, share), aspects)
        stays = script.present.mean(axis=1) > 0.3
        has_both = stays[: script.lookalikes].sum() >= 2 and stays[script.lookalikes :].any()
        is_behind = script.depths[:, None] > script.depths
        hidden = (is_behind * shared_areas(script.boxes)).max(axis=1) / area(script.boxes)
        if has_both and hidden.mean(axis=1).max() < 0.45:
            return script
        share *= 0.99  # smaller actors have more room


def _choose(rng: Generator, objects: list[CutOut]) -> CutOut:
    """A kind is drawn as often as `KIND_ODDS` says, however many objects it has."""
    kinds = [cut_out.kind for cut_out in objects]
    odds = np.array([KIND_ODDS[kind] / kinds.count(kind) for kind in kinds])
    return objects[rng.choice(len(objects), p=odds / odds.sum())]


def _lookalikes(rng: Generator, subject: CutOut, objects: list[CutOut], count: int) -> list[CutOut]:
    """Copies of the subject, or others of its name and build. Some may be dyed."""
    similar = [subject]
    if rng.random() < 0.6:
        namesakes = [each for each in objects if each.name == subject.name]
        similar = [each for each in namesakes if 0.7 < each.aspect / subject.aspect < 1.4]
    cast = [similar[index] for index in rng.integers(len(similar), size=count)]

    dyes = COATS if subject.kind == "animal" else COATS | PAINTS
    dyed_count = rng.choice([0, 0, 0, 1, 1, count])
    for index in rng.choice(count, dyed_count, replace=False):
        colour = str(rng.choice(list(dyes)))
        cast[index] = _dyed(cast[index], colour, dyes[colour])
    return cast


def _dyed(cut_out: CutOut, colour: str, rgb: tuple[int, int, int]) -> CutOut:
    """Its middle tone takes the colour, and it keeps its shading."""
    grey = cut_out.image.convert("L")
    alpha = cut_out.image.getchannel("A")
    middle_tone = int(np.clip(ImageStat.Stat(grey, alpha).median[0], 1, 254))
    darkest = tuple(value // 5 for value in rgb)
    lightest = tuple(min(value + 110, 255) for value in rgb)
    image = ImageOps.colorize(grey, darkest, lightest, mid=rgb, midpoint=middle_tone)
    image.putalpha(alpha)
    return replace(cut_out, image=image, colours=(colour,))


def _lit(rng: Generator, cut_out: CutOut, light: np.ndarray) -> CutOut:
    """With a little of the background's brightness and hue, and a tint of its own."""
    gains = ((light + 40) / 160) ** 0.2 * np.exp(rng.normal(0, 0.07) + rng.normal(0, 0.02, 3))
    pixels = np.asarray(cut_out.image) * [*gains, 1]
    return replace(cut_out, image=Image.fromarray(pixels.clip(0, 255).astype(np.uint8)))


def _backdrops(rng: Generator, photograph: Image.Image, script: Script) -> list[Image.Image]:
    """What the camera sees of the photograph, which is mirrored where the view goes beyond it."""
    corners = np.linalg.inv(script.views) @ np.array([[0, SIZE[0]], [0, SIZE[1]], [1, 1]])
    top_left = corners[:, :2, 0].min(axis=0)
    bottom_right = corners[:, :2, 1].max(axis=0)
    to_cover = np.minimum(bottom_right - top_left, np.multiply(SIZE, 2))
    scale = max(to_cover / photograph.size) * rng.uniform(1, 1.5)
    width, height = (round(side * scale) for side in photograph.size)
    if rng.random() < 0.5:
        photograph = ImageOps.mirror(photograph)
    pixels = np.asarray(photograph.resize((width, height)))

    # The ground is at the bottom of a photograph, so that part is always in view.
    left = top_left[0] - rng.random() * (width - to_cover[0])
    placed = np.array([[1, 0, left], [0, 1, bottom_right[1] - height], [0, 0, 1]])
    return [
        Image.fromarray(cv2.warpAffine(pixels, matrix[:2], SIZE, borderMode=cv2.BORDER_REFLECT))
        for matrix in script.views @ placed
    ]


def _poses(rng: Generator, script: Script, index: int, cut_out: CutOut) -> dict[int, Image.Image]:
    """An actor's picture on each frame that it reaches into."""
    actor = script.actors[index]
    inside = np.clip(script.boxes[index], 0, np.tile(SIZE, 2))
    steps = np.linalg.norm(np.gradient(actor.place, axis=0), axis=1)
    stride_phase = rng.uniform(0, 2 * np.pi) + np.cumsum(np.minimum(8 * steps, 1.5))
    has_legs = cut_out.kind in ("person", "animal")
    faces_left = np.cos(actor.angle[0]) < 0

    poses = {}
    for time, rightwards in enumerate(np.cos(actor.angle)):
        if cut_out.is_side_on and abs(rightwards) > 0.3:  # or it would flicker when head-on
            faces_left = rightwards < 0
        if area(inside[time]) == 0:
            continue
        width, height = np.maximum(script.sides[index, time].round(), 1).astype(int).tolist()
        pose = cut_out.image.resize((width, height))
        if has_legs:
            pose = _striding(pose, stride_phase[time])
        if faces_left:
            pose = ImageOps.mirror(pose)
        degrees = -math.degrees(actor.tilt[time])
        poses[time] = pose.rotate(degrees, Image.Resampling.BILINEAR, expand=True)
    return poses


def _striding(pose: Image.Image, phase: float) -> Image.Image:
    """The lower half is drawn together and apart, as legs are."""
    y, x = np.indices((pose.height, pose.width), np.float32)
    below_hips = np.maximum(2 * y / pose.height - 1, 0)
    narrowing = 0.2 * (1 + math.sin(phase)) * below_hips
    source_x = x + (x - pose.width / 2) * narrowing
    return Image.fromarray(cv2.remap(np.asarray(pose), source_x, y, cv2.INTER_LINEAR))


def _shadows(script: Script, time: int) -> Image.Image:
    """How dark the ground is under the actors. A shadow stays there while its actor jumps."""
    shadows = Image.new("L", SIZE)
    for actor, box, sides in zip(script.actors, script.boxes, script.sides, strict=True):
        if actor.carrier is None:
            left, _, right, bottom = box[time]
            pixels_per_body = sides[time, 1] / (actor.height * actor.squash[time])
            ground = bottom + actor.lift[time] * pixels_per_body
            oval = (left, ground - 0.1 * pixels_per_body, right, ground + 0.04 * pixels_per_body)
            ImageDraw.Draw(shadows).ellipse(oval, fill=100)
    return shadows.filter(ImageFilter.BoxBlur(4))


def _paste(
    pose: Image.Image, box: np.ndarray, number: int, frame: Image.Image, mask: Image.Image
) -> None:
    """Centre the pose in its box, on the frame and on the mask."""
    x, y = (box[:2] + box[2:] - pose.size) / 2
    corner = (round(x), round(y))
    frame.paste(pose, corner, pose)
    mask.paste(number, corner, Image.fromarray(np.asarray(pose.getchannel("A")) > 127))


def _filmed(rng: Generator, images: list[Image.Image]) -> list[Frame]:
    """With a lens's blur, which also softens the cut edges, and a sensor's noise."""
    blur = rng.uniform(0.45, 0.9)
    grain = rng.uniform(0.5, 3)
    frames = []
    for image in images:
        blurred = cv2.GaussianBlur(np.asarray(image), (5, 5), blur)
        noise = grain * rng.standard_normal((image.height, image.width, 1), np.float32)
        frames.append((blurred + noise).clip(0, 255).round().astype(np.uint8))
    return frames
