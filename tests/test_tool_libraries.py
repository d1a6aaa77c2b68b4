"""The readers of tools' exports, against the tools' own libraries on generated annotations.

Datumaro, which writes CVAT's exports, needs older OpenCV, Pillow and pandas than rcot does. So
install it and Label Studio's SDK aside, where rcot's own libraries come first:

    pip install --target ../tools datumaro label-studio-sdk
    OWN=$(python -c "import site; print(site.getsitepackages()[0])")
    PYTHONPATH=$OWN:../tools pytest tests/test_tool_libraries.py
"""

import numpy as np
import pytest
from exports import HEIGHT, WIDTH, add_frames, row, write
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

LABELS = ["background", "cup", "pot"]
FRAMES = 4

pytestmark = pytest.mark.parametrize("seed", range(5))


def ring(rng):
    """A polygon's x and y in turn."""
    angles = np.sort(rng.uniform(0, 2 * np.pi, 7))
    points = rng.uniform(10, 30, (7, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    quarters = np.round(4 * (points + rng.uniform(35, 60, 2)))  # Datumaro keeps 32-bit floats
    return (quarters / 4).ravel().tolist()


def blob(rng):
    return coco_mask.decode(coco_mask.frPyObjects([ring(rng)], HEIGHT, WIDTH))[..., 0] > 0


def dataset(dm, names, shapes_on):
    items = []
    for frame, name in enumerate(names):
        media = dm.Image.from_numpy(np.zeros((HEIGHT, WIDTH, 3), np.uint8), ext=".png")
        about = {"annotations": shapes_on(frame), "attributes": {"frame": frame}}
        items.append(dm.DatasetItem(name, media=media, **about))
    return dm.Dataset.from_iterable(items, categories=LABELS)


def test_layers_as_cvats_masks_have_them(tmp_path, seed):
    dm = pytest.importorskip("datumaro")
    rng = np.random.default_rng(seed)

    def shapes_on(frame):
        layers = rng.permutation(6).tolist()
        return [dm.Polygon(ring(rng), label=n % 3, z_order=z) for n, z in enumerate(layers)]

    add_frames(tmp_path, FRAMES)
    drawn = dataset(dm, [f"{frame:05}" for frame in range(FRAMES)], shapes_on)
    drawn.export(str(tmp_path / "xml"), "cvat")
    drawn.transform("polygons_to_masks")
    drawn.export(
        str(tmp_path / "png"), "voc_segmentation", apply_colormap=False, label_map="source"
    )
    for value, label in enumerate(LABELS[1:], 1):
        for frame, mask in enumerate(row(tmp_path, label, masks="xml/default.xml").truth()):
            theirs = np.array(Image.open(tmp_path / f"png/SegmentationClass/{frame:05}.png"))
            assert np.array_equal(mask, theirs == value)


def test_coco_as_datumaro_writes_it_and_pycocotools_reads_it(tmp_path, seed):
    dm = pytest.importorskip("datumaro")
    rng = np.random.default_rng(seed)

    def shapes_on(frame):
        parts = [dm.Polygon(ring(rng), label=1, group=1, attributes={"track_id": 0}) for _ in "ab"]
        return [*parts, dm.Mask(blob(rng), label=2, attributes={"track_id": 1})]

    add_frames(tmp_path, FRAMES)
    names = [f"frame_{frame:06}" for frame in range(FRAMES)]
    dataset(dm, names, shapes_on).export(str(tmp_path / "masks/lab"), "coco_instances")
    theirs = COCO(tmp_path / "masks/lab/annotations/instances_default.json")
    assert len(theirs.dataset["annotations"]) == 2 * FRAMES
    for annotation in theirs.dataset["annotations"]:
        frame = names.index(theirs.imgs[annotation["image_id"]]["file_name"][:12])
        mask = row(tmp_path, annotation["attributes"]["track_id"]).mask(frame)
        assert np.array_equal(mask, theirs.annToMask(annotation))


@pytest.mark.parametrize("name", ["{:05}", "1{:02}", "frame_{:06}", "lab/{:05}"])
def test_mot_as_datumaro_writes_it(tmp_path, seed, name):
    dm = pytest.importorskip("datumaro")
    boxes = np.random.default_rng(seed).integers(1, 40, (FRAMES, 4)).tolist()

    def shapes_on(frame):
        return [dm.Bbox(*boxes[frame], label=1, attributes={"track_id": 7})] if frame else []

    names = [name.format(frame) for frame in range(FRAMES)]
    add_frames(tmp_path, [each.removeprefix("lab/") for each in names])
    dataset(dm, names, shapes_on).export(str(tmp_path / "masks/lab"), "mot_seq_gt", save_media=True)
    cup = row(tmp_path, "cup")
    assert cup.targets(0) == ()
    for frame, (left, top, width, height) in list(enumerate(boxes))[1:]:
        assert tuple(cup.targets(frame)[0].box) == (left, top, left + width, top + height)


def image_task(result):
    sized = result | {"original_width": WIDTH, "original_height": HEIGHT}
    return {"data": {"image": "0.png"}, "annotations": [{"result": [sized]}]}


def test_a_brush_as_label_studio_packs_it(tmp_path, seed):
    brush = pytest.importorskip("label_studio_sdk.converter.brush")
    mask = blob(np.random.default_rng(seed))
    value = {"format": "rle", "rle": brush.mask2rle(mask * np.uint8(255))}
    add_frames(tmp_path, 1)
    write(tmp_path / "masks/lab.json", [image_task({"type": "brush", "value": value})])
    assert np.array_equal(row(tmp_path, "all").mask(0), mask)


def test_a_turned_box_as_label_studio_converts_it(tmp_path, seed):
    utils = pytest.importorskip("label_studio_sdk.converter.utils")
    rng = np.random.default_rng(seed)
    value = dict(zip(("x", "y"), rng.uniform(45, 55, 2), strict=True))
    value |= {"width": 25, "height": 20, "rotation": rng.uniform(0, 360)}
    sides = {"original_width": WIDTH, "original_height": HEIGHT}
    corners = np.multiply(utils.convert_annotation_to_yolo_obb(value | sides), (WIDTH, HEIGHT))
    rle = coco_mask.frPyObjects([corners.ravel().tolist()], HEIGHT, WIDTH)
    theirs = coco_mask.decode(rle)[..., 0] > 0
    add_frames(tmp_path, 1)
    write(tmp_path / "masks/lab.json", [image_task({"type": "rectangle", "value": value})])
    mask = row(tmp_path, "all").mask(0) > 0
    assert (mask & theirs).sum() / (mask | theirs).sum() > 0.96  # pycocotools rounds the corners


def test_a_track_as_label_studio_interpolates_it(tmp_path, seed):
    video = pytest.importorskip(
        "label_studio_sdk._extensions.label_studio_tools.postprocessing.video"
    )
    rng = np.random.default_rng(seed)

    def masks(results):
        task = {"data": {"video": "lab.mp4"}, "annotations": [{"result": results}]}
        write(tmp_path / "masks/lab.json", [task])
        return list(row(tmp_path, "1").truth())

    sequence = []
    for frame in sorted(rng.choice(range(1, 13), 4, replace=False).tolist()):
        names = ("x", "y", "width", "height", "rotation")
        keyframe = dict(zip(names, rng.uniform(10, 50, 5), strict=True))
        sequence.append(
            keyframe | {"frame": frame, "time": frame / 24, "enabled": rng.random() < 0.7}
        )
    value = {"framesCount": 12, "duration": 0.5, "sequence": sequence}
    results = [{"type": "videorectangle", "value": value}]
    theirs = video.extract_key_frames(results)
    for keyframe in theirs[0]["value"]["sequence"]:
        keyframe["enabled"] = False  # so that rcot adds no frame to those
    add_frames(tmp_path, 12)
    assert np.array_equal(masks(results), masks(theirs))
