"""The truth of a `custom` dataset, as labelling tools and image editors save it."""

import json

import numpy as np
import pytest
from clips import encode, numbered, save_frames, true_mask
from PIL import Image
from pycocotools import mask as coco

import rcot
from rcot.data.custom import read_custom
from rcot.recipes import RCOT_SEG
from rcot.video.masks import write_mask

ONE, TWO, EMPTY = true_mask() == 1, true_mask() == 2, np.zeros((96, 128), bool)
SQUARE = [10, 10, 50, 10, 50, 40, 10, 40]  # ONE's corners


def dataset(root, objects="1", masks="", evidence="", file=False):
    """One video, `lab`, of three frames."""
    if not (root / "videos").exists():
        save_frames(root / "videos/lab", map(numbered, range(3)))
    if file:
        (root / "videos/lab").rename(root / "frames")
        encode(root / "videos/lab.mp4", map(numbered, range(3)))
    table = f"video,query,objects,masks,evidence\nlab,it,{objects},{masks},{evidence}\n"
    (root / "val.csv").write_text(table)
    return read_custom(root, "val")[0]


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        return Image.fromarray(content).save(path)
    return path.write_text(content if isinstance(content, str) else json.dumps(content))


def same(expression, *masks):
    return np.array_equal(list(expression.truth()), masks)


def problem(root):
    (found,) = rcot.check("custom", root).problems
    return found


def rle(mask):
    packed = coco.encode(np.asfortranarray(mask, np.uint8))
    return packed | {"counts": packed["counts"].decode()}


def painted(first, second, background=(0, 0, 0)):
    return np.array([background, first, second], np.uint8)[true_mask()]


def smoothed(pixels):
    large = Image.fromarray(pixels).resize((512, 384), Image.Resampling.NEAREST)
    return np.asarray(large.resize((128, 96), Image.Resampling.LANCZOS))


def shuffled_palette():
    image = Image.fromarray(np.array([2, 0, 1], np.uint8)[true_mask()])
    image.putpalette([255, 0, 0, 0, 255, 0, 0, 0, 0])
    return image


@pytest.mark.parametrize(
    ("pixels", "objects"),
    [
        (painted((255, 0, 0), (0, 255, 0)), "#FF0000"),
        (painted((128, 0, 0), (0, 128, 0)), "1"),  # DAVIS's palette
        (painted((128, 0, 0), (0, 0, 0)), "128"),
        (painted((20, 90, 200), (0, 0, 0)), "1"),
        (painted((255, 255, 255), (128, 128, 128)), "255"),
        (np.array([0, 2001, 2002], np.uint16)[true_mask()], "2001"),  # MOTS
        (ONE, "1"),
        (np.dstack([np.full((96, 128, 3), 255, np.uint8), ONE * np.uint8(255)]), "all"),
        (np.dstack([np.zeros((96, 128, 3), np.uint8), ONE * np.uint8(180)]), "1"),
        (smoothed(ONE * np.uint8(255)), "1"),
        (smoothed(ONE * np.uint8(255)), "all"),
        (smoothed(painted((250, 50, 83), (0, 0, 0))), "1"),
        (shuffled_palette(), "#ff0000"),
    ],
)
def test_a_mask_as_an_editor_saves_it(tmp_path, pixels, objects):
    (tmp_path / "masks/lab").mkdir(parents=True)
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(tmp_path / "masks/lab/00001.png")
    assert same(dataset(tmp_path, objects), ONE)


def test_small_objects_are_not_taken_for_smoothing(tmp_path):
    mask = true_mask()
    mask[0, :12:2] = range(3, 9)
    save(tmp_path / "masks/lab/00001.png", mask)
    assert same(dataset(tmp_path, "4"), mask == 4)


def test_colours_that_a_number_cannot_tell_apart_are_reported(tmp_path):
    save(tmp_path / "masks/lab/00000.png", painted((255, 0, 0), (0, 0, 0)))
    save(tmp_path / "masks/lab/00001.png", painted((0, 0, 0), (0, 255, 0)))
    dataset(tmp_path)
    assert problem(tmp_path).endswith("they have #00ff00, #ff0000")
    save(tmp_path / "masks/lab/00001.png", smoothed(painted((255, 0, 0), (0, 255, 0))))
    assert "00001.png: smoothed edges blend its objects" in problem(tmp_path)


@pytest.mark.parametrize("file", [False, True])
def test_cvats_coloured_masks_go_by_label_and_frame_number(tmp_path, file):
    pixels = painted((250, 50, 83), (1, 2, 3), background=(0, 128, 0))
    save(tmp_path / "masks/lab/SegmentationClass/frame_000002.png", pixels)
    labels = "# label:color_rgb:parts:actions\nbackground:0,128,0::\nRed car:250,50,83::\nb:1,2,3::"
    save(tmp_path / "masks/lab/labelmap.txt", labels)
    expression = dataset(tmp_path, "red car", file=file)
    assert expression.labelled() == [2] and same(expression, ONE)
    assert same(dataset(tmp_path, "all"), ONE | TWO)
    dataset(tmp_path, "1")
    assert problem(tmp_path).endswith("they have red car, b")


def test_coco(tmp_path):
    images = [
        {"id": 7 + n, "file_name": f"frame_00000{n}.PNG", "width": 128, "height": 96}
        for n in (0, 2)
    ]
    annotations = [
        {"image_id": 7, "category_id": 1, "segmentation": [SQUARE], "attributes": {"track_id": 0}},
        {"image_id": 7, "category_id": 2, "segmentation": rle(TWO), "attributes": {"track_id": 1}},
        {
            "image_id": 9,
            "category_id": 2,
            "segmentation": {"size": [96, 128], "counts": [0, 96 * 128]},
        },
    ]
    labels = [{"id": 1, "name": "cup"}, {"id": 2, "name": "tea pot"}]
    fields = {"images": images, "annotations": annotations, "categories": labels}
    save(tmp_path / "masks/lab/annotations/instances_default.json", fields)
    assert same(dataset(tmp_path, "0"), ONE, EMPTY) and dataset(tmp_path, "0").labelled() == [0, 2]
    assert same(dataset(tmp_path, "Tea pot"), TWO, ~EMPTY)
    assert len(dataset(tmp_path, "cup | tea pot").targets(0)) == 2
    dataset(tmp_path, "5")
    assert problem(tmp_path).endswith("no object 5; its track ids and labels: 0, 1, cup, tea pot")


def test_youtube_vis_with_several_videos(tmp_path):
    def video(id_, name):
        return {
            "id": id_,
            "width": 128,
            "height": 96,
            "file_names": [f"{name}/0000{n}.jpg" for n in range(3)],
        }

    tracks = [
        {"id": 300, "video_id": 1, "category_id": 1, "segmentations": [rle(TWO)] * 3},
        {"id": 301, "video_id": 2, "category_id": 1, "segmentations": [None, [SQUARE], rle(TWO)]},
    ]
    fields = {"videos": [video(1, "yard"), video(2, "lab")], "annotations": tracks}
    save(tmp_path / "masks.json", fields)
    assert same(dataset(tmp_path, "301"), EMPTY, ONE, TWO)
    save(
        tmp_path / "masks.json", fields | {"videos": [video(1, "yard")], "annotations": tracks[:1]}
    )
    assert "has no video lab; its frames go by yard" in problem(tmp_path)


CVAT = """<annotations><meta><task><size>2</size>
<start_frame>0</start_frame><stop_frame>2</stop_frame><frame_filter>step=2</frame_filter></task></meta>
<track id="0" label="cup"><polygon frame="0" outside="0" points="10,10;50,10;50,40;10,40"/>
<polygon frame="2" outside="1" points="10,10;50,10;50,40;10,40"/></track>
<track id="1" label="pot">
<mask frame="2" outside="0" rle="1, 2, 3" left="5" top="7" width="3" height="2"/></track>
<track id="2" label="lid"><box frame="0" xtl="15" ytl="5" xbr="45" ybr="45" rotation="90"/></track>
<track id="3" label="rim"><polyline frame="0" points="1,1;5,5"/></track>
</annotations>"""


def test_cvats_xml(tmp_path):
    save(tmp_path / "masks/lab/annotations.xml", CVAT)
    assert same(dataset(tmp_path, "0"), ONE, EMPTY) and dataset(tmp_path, "0").labelled() == [0, 2]
    assert np.argwhere(dataset(tmp_path, "pot").mask(2)).tolist() == [[7, 6], [7, 7]]
    assert same(dataset(tmp_path, "lid"), ONE, EMPTY)
    for objects, cause in (("rim", "'polyline' cannot be made"), ("0 2", "are boxes, and some")):
        dataset(tmp_path, objects)
        assert cause in problem(tmp_path)
    image = '<image name="00001.jpg" width="128" height="96"><tag label="x"/>{}</image>'
    ellipse = '<ellipse label="egg" cx="60" cy="40" rx="30" ry="10" rotation="90"/>'
    save(tmp_path / "other.xml", f"<annotations>{image.format(ellipse)}</annotations>")
    assert dataset(tmp_path, "all", "other.xml").targets(1)[0].box == rcot.Box(50, 10, 70, 70)


# What label-studio-sdk's mask2rle gives for the 128 x 96 mask in which only [7, 6:8] is set.
BRUSH = [0, 0, 192, 0, 57, 27, 255, 14, 23, 0, 159, 255, 216, 239, 128, 0]


def test_label_studio(tmp_path):
    def task(name, *values, **more):
        sized = {"original_width": 128, "original_height": 96, "type": "region"}
        result = [{"id": str(n), "value": value, **sized} for n, value in enumerate(values)]
        return {
            "id": 1,
            "data": {"image": f"/data/upload/4/0a1b2c3d-{name}"},
            "annotations": [{"result": result, **more}],
        }

    points = (np.reshape(SQUARE, (4, 2)) / [1.28, 0.96]).tolist()
    turned = {
        "x": 50 / 1.28,
        "y": 10 / 0.96,
        "width": 30 / 1.28,
        "height": 40 / 0.96,
        "rotation": 90,
    }
    tasks = [
        task(
            "00000.png", {"points": points, "polygonlabels": ["cup"]}, turned | {"labels": ["lid"]}
        ),
        task("00001.png", {"points": points, "polygonlabels": ["cup"]}, was_cancelled=True),
        task("00002.png", {"format": "rle", "rle": BRUSH, "brushlabels": ["cup"]}),
    ]
    save(tmp_path / "masks/lab.json", tasks)
    cup = dataset(tmp_path, "cup")
    assert cup.labelled() == [0, 2] and np.array_equal(cup.mask(0), ONE)
    assert np.argwhere(cup.mask(2)).tolist() == [[7, 6], [7, 7]]
    assert same(dataset(tmp_path, "lid"), ONE, EMPTY)


def test_label_studios_boxes_on_video(tmp_path):
    def export(frames):
        box = {"y": 25, "width": 25, "height": 50}
        keys = [
            box | {"frame": 1, "x": 0, "enabled": True},
            box | {"frame": 3, "x": 50, "enabled": False},
        ]
        result = [{"type": "videorectangle", "value": {"framesCount": frames, "sequence": keys}}]
        task = {
            "data": {"video": "/data/local-files/?d=clips/lab.mp4"},
            "annotations": [{"result": result}],
        }
        save(tmp_path / "masks.json", [task])

    export(3)
    assert dataset(tmp_path).targets(1)[0].box == rcot.Box(32, 24, 64, 72)
    export(9)
    assert "counts 9 frames of lab, which has 3" in problem(tmp_path)


def test_mot_boxes_are_enough_to_train_and_to_score(tmp_path):
    save(
        tmp_path / "masks/lab/gt/gt.txt",
        "2,4,10,10,40,30,1,2,1.0\n3,4,0,0,9,9,0,2,1.0\n3,5,0,0,9,9,1,1,1",
    )
    save(tmp_path / "masks/lab/gt/labels.txt", "pot\ncup\n")
    expression = dataset(tmp_path, "cup", file=True)
    assert same(expression, EMPTY, ONE, EMPTY) and same(dataset(tmp_path, "4"), EMPTY, ONE, EMPTY)
    samples = RCOT_SEG.traces([expression.only_labelled()], tmp_path / "cot.jsonl", 3)
    boxes = {t.box for _, reply in samples for t in getattr(reply, "targets", ())}
    assert boxes == {rcot.Box(10, 10, 50, 40)}
    cross = np.zeros_like(ONE)
    cross[10:40, 30], cross[20, 10:50] = True, True
    for frame, mask in enumerate((EMPTY, cross, EMPTY)):
        save(tmp_path / f"predicted/lab/0/{frame}.PNG", mask)
    assert rcot.score("custom", tmp_path, tmp_path / "predicted", tmp_path / "out")["JF"] == 1


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("lab.zip", "PK", "unpack it"),
        ("lab.txt", "0,1,1,1,5,5", "MOT counts frames from 1"),
        ("lab.txt", "4,1,1,1,5,5", "has no frame 3"),
        ("lab.txt", "1,1,1,1,nan,5", "frame 00000"),
        ("lab.txt", "1,1,,10,20,20,1,1,1", "line 1 is not frame"),
        ("lab.xml", "<annotations>", "no element found"),
        ("lab.xml", "<html/>", "CVAT did not write it"),
        ("lab.json", '{"images": 3}', "images: Input should be a valid list"),
        ("lab.json", '{"images": []}', "lacks 'annotations'"),
        ("lab.json", '[{"image": "a.png"}]', "not JSON-MIN"),
        ("lab.json", "[" * 5000, "not valid JSON"),
        ("lab.xml", '<annotations><image name="0" width="64" height="48"/></annotations>', "64x48"),
    ],
)
def test_a_faulty_export_is_reported(tmp_path, name, content, cause):
    save(tmp_path / "masks" / name, content)
    dataset(tmp_path)
    assert name in problem(tmp_path) and cause in problem(tmp_path)


@pytest.mark.parametrize(
    "line", ['"2","4","11","11","40","30",', "2;4;11,2;11;40;30\n;;", "2 4  11 11 40 30"]
)
def test_mot_as_a_spreadsheet_saves_it(tmp_path, line):
    save(tmp_path / "masks/lab.csv", line)
    assert same(dataset(tmp_path, "4"), EMPTY, ONE, EMPTY)


def test_predictions_that_count_from_one_are_refused(tmp_path):
    for frame in range(3):
        save(tmp_path / f"masks/lab/{frame}.png", ONE)
        save(tmp_path / f"predicted/lab/0/{frame + 1}.png", ONE)
    dataset(tmp_path)
    with pytest.raises(rcot.InputError, match=r"3\.png is no one frame's mask"):
        rcot.score("custom", tmp_path, tmp_path / "predicted", tmp_path / "out")


def test_a_row_names_its_evidence(tmp_path):
    (tmp_path / "masks/lab").mkdir(parents=True)
    for frame, mask in ((1, true_mask()), (2, np.uint8(np.eye(96, 128)))):
        write_mask(tmp_path / f"masks/lab/0000{frame}.png", mask)
    assert dataset(tmp_path).evidence == (1,) and dataset(tmp_path, evidence="0 - 2").evidence == (
        1,
        2,
    )
    expression = dataset(tmp_path, evidence="2.0").only_labelled()
    samples = RCOT_SEG.traces([expression], tmp_path / "cot.jsonl", 2)
    assert [reply.proposal.frame for task, reply in samples if task.turn.step == "scan"] == [1]
    dataset(tmp_path, evidence="0")
    assert "none of its evidence frames has a mask" in problem(tmp_path)
    with pytest.raises(rcot.InputError, match="line 2: evidence must be frame numbers"):
        dataset(tmp_path, evidence="2-Jan")


def test_rows_share_their_videos_listings(tmp_path):
    save(tmp_path / "masks/lab/0.png", ONE)
    dataset(tmp_path)
    (tmp_path / "val.csv").write_text("video,query,objects\nlab,a,1\nlab,b,1.0\n")
    first, second = read_custom(tmp_path, "val")
    assert first.frames is second.frames and first.masks.files is second.masks.files
