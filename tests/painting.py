"""A small dataset, and a loop that paints its masks with no model and no tracker."""

from types import SimpleNamespace

import numpy as np
from PIL import Image
from scripted import scripted

import rcot
from rcot.video.masks import write_mask

LEFT, RIGHT = "clip,the left cup,1", "clip,the right cup,2"
TRACKER = SimpleNamespace(models={"none": None}, quality="exact", device="cpu", runtime="none")


def cups():
    mask = np.zeros((24, 32), np.uint8)
    mask[4:20, 2:12], mask[4:20, 20:30] = 1, 2
    return mask


class Lab:
    """`asked` lists the queries that the loop was given in the last evaluation."""

    def __init__(self, folder):
        self.folder, self.root, self.out = folder, folder / "lab", folder / "run"
        self.asked = []
        self.film("clip")
        self.list(LEFT, RIGHT)

    def film(self, name, grey=90):
        for part in ("videos", "masks"):
            (self.root / part / name).mkdir(parents=True, exist_ok=True)
        for frame in range(3):
            picture = Image.new("RGB", (32, 24), (grey, grey, frame))
            picture.save(self.root / "videos" / name / f"{frame:05}.png")
            write_mask(self.root / "masks" / name / f"{frame:05}.png", cups())

    def list(self, *rows, head="video,query,objects"):
        (self.root / "val.csv").write_text("\n".join([head, *rows]) + "\n", "utf-8")

    def evaluate(self, out=None, **options):
        self.asked.clear()
        policy = scripted()
        policy.asked = self.asked
        options |= {"policy": policy, "method": paint, "tracker": TRACKER}
        return rcot.evaluate("custom", self.root, out or self.out, **options)

    def score(self, predictions=None, out="scores", **options):
        predictions = predictions or self.out
        return rcot.score("custom", self.root, predictions, self.folder / out, **options)

    def predict(self, name, number):
        """Someone else's masks for the first row."""
        (folder := self.folder / name / "clip/0").mkdir(parents=True)
        for frame in range(3):
            Image.fromarray(cups() == number).save(folder / f"{frame:05}.png")
        return self.folder / name


def paint(run):
    run.policy.asked.append(run.episode.query)
    masks = rcot.Masks(run.episode.video)
    mask = np.zeros_like(masks[0])
    mask[:24, :32] = cups() == (1 if "left" in run.episode.query.lower() else 2)
    for frame in range(len(masks)):
        masks[frame] = mask
    return masks
