"""Small datasets in each benchmark's own layout, and predictions for them."""

import json
import zlib

import numpy as np
from clips import numbered
from PIL import Image
from pycocotools import mask as coco

from rcot.eval.registry import BENCHMARKS
from rcot.video.masks import write_mask

HEIGHT, WIDTH = 96, 128
FRAMES = ["00000", "00005", "00010", "00015", "00020"]


def shape(number, frame, off=0):
    """Object 1 is a box and 2 a disc; they overlap on the last frame. 3 shows on the first two."""
    y, x = np.ogrid[:HEIGHT, :WIDTH]
    x = x - off
    if number == 1:
        return (abs(x - 25 - 9 * frame) < 16) & (abs(y - 40) < 22)
    if number == 2:
        return (x - 100 + 3 * frame) ** 2 + (y - 50) ** 2 < 15**2
    return (abs(x - 64) < 8 + frame) & (abs(y - 82) < 7) & (frame < 2)


def joint(numbers, frame, off=0):
    return sum((shape(n, frame, off) for n in numbers), np.zeros((HEIGHT, WIDTH), int)) > 0


def palette(frame):
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    for number in (1, 2, 3):
        mask[shape(number, frame)] = number
    return mask


def rle(mask):
    encoded = coco.encode(np.asfortranarray(mask, np.uint8))
    return {"size": encoded["size"], "counts": encoded["counts"].decode()}


def save_json(path, fields):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(fields, ensure_ascii=False, indent=1), encoding="utf-8")


def save_video(folder, names=FRAMES):
    folder.mkdir(parents=True)
    salt = zlib.crc32(folder.name.encode()) % 250
    for index, name in enumerate(names):
        frame = numbered(salt + index)
        frame[palette(index) > 0] = (200, 40, 40)
        Image.fromarray(frame).save(folder / f"{name}.jpg")


# For each expression of a video: its text, its objects, and the objects that are predicted.
ASKED = [
    ("the box", [1], [1]),
    ("the café disc", [2], [2, 3]),
    ("both of them", [1, 2], [1, 2]),
    ("what leaves early", [3], []),
    ("a giraffe", [], []),
    ("a piano", [], [2]),
]


def _with_rle(root, meta, masks, names, kinds=None):
    videos, tracks = {}, {}
    for place, name in enumerate(names):
        save_video(root / "JPEGImages" / name)
        for number in (1, 2, 3):
            own = [shape(number, frame) for frame in range(len(FRAMES))]
            tracks[str(10 * place + number)] = [rle(m) if m.any() else None for m in own]
        expressions = {
            str(i): {"exp": text, "obj_id": true, "anno_id": [10 * place + n for n in true]}
            | ({"type_id": kinds[i]} if kinds else {})
            for i, (text, true, _) in enumerate(ASKED)
        }
        videos[name] = {
            "frames": FRAMES,
            "height": HEIGHT,
            "width": WIDTH,
            "expressions": expressions,
        }
    save_json(meta, {"videos": videos})
    if masks:
        save_json(masks, tracks)


def make_mevis(root):
    for split, names in {"train": ["t0", "t1"], "valid_u": ["u0", "u1"]}.items():
        folder = root / split
        _with_rle(folder, folder / "meta_expressions.json", folder / "mask_dict.json", names)
    save_video(root / "valid/JPEGImages/v0")
    video = {"frames": FRAMES, "expressions": {"0": {"exp": "the box"}, "1": {"exp": "the disc"}}}
    save_json(root / "valid/meta_expressions.json", {"videos": {"v0": video}})
    return root


def make_revos(root):
    names = ["UVO/all/-CiPki3XuVI", "MOSE/train/a1b2"]
    meta = root / "meta_expressions_valid_.json"
    _with_rle(root, meta, root / "mask_dict.json", names, kinds=[0, 0, 0, 1, 2, 2])
    everything = [rle(joint([1, 2, 3], frame)) for frame in range(len(FRAMES))]
    save_json(root / "mask_dict_foreground.json", {n: {"masks_rle": everything} for n in names})
    return root


def make_reasonvos(root):
    videos = {}
    for name in ("clip_a", "clip_b"):
        save_video(root / "JPEGImages" / name)
        listed = []
        for exp_id, number in enumerate((1, 2)):
            listed.append(
                {
                    "obj_id": str(number),
                    "exp_id": exp_id,
                    "exp_text": ASKED[exp_id][0],
                    "is_sent": False,
                }
            )
            (folder := root / f"Annotations/MOSE_{name}_{number}").mkdir(parents=True)
            for frame in (0, 2, 4) if name == "clip_b" else range(5):
                Image.fromarray(shape(number, frame) * np.uint8(255)).save(
                    folder / f"{FRAMES[frame]}.png"
                )
        videos[name] = {"source": "MOSE", "frames": FRAMES, "expressions": listed}
    save_json(root / "meta_expressions.json", {"videos": videos})
    return root


def make_youtube(root):
    def video(ids):
        listed = {
            str(i): {"exp": ASKED[i][0]} | ({"obj_id": str(i + 1)} if ids else {}) for i in (0, 1)
        }
        return {"frames": FRAMES, "expressions": listed}

    for split, names in {"train": ["y0"], "valid": ["y1", "y2"], "test": ["y2"]}.items():
        videos = {name: video(split == "train") for name in names}
        save_json(root / f"meta_expressions/{split}/meta_expressions.json", {"videos": videos})
    save_video(root / "train/JPEGImages/y0")
    save_video(root / "valid/JPEGImages/y1")
    (root / "train/Annotations/y0").mkdir(parents=True)
    for frame, name in enumerate(FRAMES):
        write_mask(root / f"train/Annotations/y0/{name}.png", palette(frame))
    return root


def make_full_davis(root):
    """Two videos of two objects, with all four expressions for each, and a void stripe."""
    names, videos = [f"{frame:05}" for frame in range(5)], ("blackswan", "camel")
    for folder in ("ImageSets/2017", "davis_text_annotations"):
        (root / folder).mkdir(parents=True)
    for video in videos:
        save_video(root / "JPEGImages/480p" / video, names)
        (folder := root / "Annotations_unsupervised/480p" / video).mkdir(parents=True)
        for frame, name in enumerate(names):
            mask = palette(frame) % 3
            mask[:, 42:45] = 255
            write_mask(folder / f"{name}.png", mask)
    (root / "ImageSets/2017/val.txt").write_text("\n".join(videos))
    for name in ("annot1", "annot1_full_video", "annot2", "annot2_full_video"):
        lines = [f'{video} {n} "{name} {n}"\n' for video in videos for n in (1, 2)]
        (root / f"davis_text_annotations/Davis17_{name}.txt").write_text("".join(lines))
    return root


def make_custom(root):
    save_video(root / "videos/kitchen")
    (root / "masks/kitchen").mkdir(parents=True)
    for frame, name in enumerate(FRAMES):
        write_mask(root / f"masks/kitchen/{name}.png", palette(frame))
    rows = [
        "video,query,objects",
        "kitchen,the box,1",
        'kitchen,"the café disc, the box",2 1',
        "kitchen,a giraffe,none",
    ]
    for split in ("train", "val"):
        (root / f"{split}.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")
    return root


def predicted(expression, frame):
    """A little off, by an amount that differs from one video to the next."""
    number = int(expression.id)
    if expression.dataset == "ref-davis":  # set 1 swaps its objects, and set 2 gives both the box
        own = number // 4 + 1
        objects = {0: [own], 1: [3 - own], 2: [1], 3: [own, 3]}[number % 4]
    else:
        objects = ASKED[number][2]
    return joint(objects, frame, off=frame + sum(expression.video.encode()) % 3)


def save_predictions(folder, expressions, value=255):
    for e in expressions:
        (folder / e.video / e.id).mkdir(parents=True)
        for frame, name in enumerate(e.names()):
            Image.fromarray(predicted(e, frame) * np.uint8(value)).save(
                folder / e.video / e.id / f"{name}.png"
            )
    return folder


def save_results(path, expressions):
    """As Sa2VA writes them."""
    videos = {}
    for e in expressions:
        masks = [rle(predicted(e, frame)) for frame in range(len(e.names()))]
        videos.setdefault(e.video, {})[e.id] = {"frames": e.names(), "prediction_masks": masks}
    save_json(path, videos)
    return path


MAKERS = {
    "mevis": make_mevis,
    "revos": make_revos,
    "reasonvos": make_reasonvos,
    "ref-youtube-vos": make_youtube,
    "ref-davis": make_full_davis,
    "custom": make_custom,
}


def read_dataset(dataset, root, split):
    return BENCHMARKS[dataset].examples(root, split)
