"""True masks as images, and which video and object each belongs to."""

import json

import cv2
import numpy as np
import pytest
from clips import encode, number_on, numbered, save_frames, true_mask
from PIL import Image, ImageFile

import rcot
from rcot.data.custom import read_custom
from rcot.data.truth import decode
from rcot.data.vqa.custom import read_custom_qa
from rcot.video.masks import read_mask

ONE, TWO = true_mask() == 1, true_mask() == 2


def row_of(root, objects, *images, **options):
    save_frames(root / "videos/lab", map(numbered, range(len(images))))
    (root / "masks/lab").mkdir(parents=True)
    for frame, image in enumerate(images):
        image.save(root / f"masks/lab/{frame}.png", **options)
    (root / "val.csv").write_text(f"video,query,objects\nlab,it,{objects}\n")
    return read_custom(root, "val")[0]


def drawn(first, second, dtype=np.uint8, void=None):
    """ONE and TWO in these values. With a `void` colour, they are indices of a palette."""
    values = np.array([np.zeros_like(first), first, second], dtype)
    image = Image.fromarray(values[true_mask()])
    if void:
        image.putpalette([0, 0, 0] + [128, 0, 0] * 254 + list(void))
    return image


@pytest.mark.parametrize(
    ("first", "second", "more"),
    [
        # davis2017/davis.py in davisvideochallenge/davis2017-evaluation sets 255 to 0.
        (1, 255, {"void": (224, 224, 192)}),
        (1, 255, {"void": (255, 255, 255)}),
        (1, 255, {}),
        ((128, 0, 0), (224, 224, 192), {}),
        # mots_eval/eval.py in VisualComputingInstitute/mots_tools has IGNORE_CLASS = 10.
        (2001, 10000, {"dtype": np.uint16}),
        (2001, 65535, {"dtype": np.uint16}),
    ],
)
def test_an_ignore_region_is_no_part_of_all(tmp_path, first, second, more):
    only_void = drawn(np.zeros_like(first), second, **more)
    row = row_of(tmp_path, "all", only_void, drawn(first, second, **more))
    assert np.array_equal(list(row.truth()), [ONE & False, ONE])
    assert np.array_equal(row.masks.comparable(ONE | TWO, ONE, "00001"), ONE)


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (drawn(255, 0), ONE),
        (drawn(255, 0).convert("P"), ONE),
        (drawn(255, 0, void=(255, 255, 255)), ONE),
        (drawn(128, 255), ONE | TWO),
        (drawn(9999, 10000, np.uint16), ONE | TWO),
    ],
)
def test_those_values_are_objects_in_other_masks(tmp_path, image, expected):
    assert np.array_equal(list(row_of(tmp_path, "all", image).truth()), [expected])


def test_an_ignore_value_can_be_asked_for(tmp_path):
    row = row_of(tmp_path, "255", drawn(1, 255, void=(224, 224, 192)))
    assert np.array_equal(row.mask(0), TWO)


def test_ids_in_16_bit_colour(tmp_path):
    row = row_of(tmp_path, "2", drawn(1, 2))
    cv2.imwrite(str(tmp_path / "masks/lab/0.png"), np.dstack([true_mask()] * 3).astype(np.uint16))
    assert np.array_equal(row.mask(0), TWO)


@pytest.mark.parametrize(
    ("orientation", "stored"), [(2, np.fliplr), (3, np.flip), (6, np.rot90), (5, np.transpose)]
)
@pytest.mark.parametrize("mode", ["L", "P", "RGB"])
def test_a_mask_is_turned_as_its_frame_is(tmp_path, orientation, stored, mode):
    exif = Image.Exif()
    exif[0x0112] = orientation
    image = Image.fromarray(stored(ONE) * np.uint8(255)).convert(mode)
    assert np.array_equal(row_of(tmp_path, "all", image, exif=exif).mask(0), ONE)
    assert np.array_equal(read_mask(tmp_path / "masks/lab/0.png") > 0, ONE)


@pytest.mark.parametrize(
    ("objects", "first", "missing"),
    [("1 3", 1, "3"), ("#ff0000 #0000ff", (255, 0, 0), "#0000ff")],
)
def test_every_object_must_be_in_some_mask(tmp_path, objects, first, missing):
    row_of(tmp_path, objects, drawn(first, np.zeros_like(first)))
    (problem,) = rcot.check("custom", tmp_path).problems
    assert problem.endswith(f"no mask holds object {missing}")


def test_an_object_may_come_late(tmp_path):
    row = row_of(tmp_path, "1 3", drawn(1, 0), drawn(0, 3))
    assert np.array_equal(list(row.truth()), [ONE, TWO])


def test_a_mask_past_the_limit_is_not_decoded(tmp_path, monkeypatch):
    Image.new("1", (8193, 2)).save(tmp_path / "0.png")
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda image: pytest.fail("it was decoded"))
    with pytest.raises(rcot.InputError, match="side of 8193 pixels"):
        read_mask(tmp_path / "0.png")
    with pytest.raises(rcot.InputError, match="a side may be 8192"):
        decode({"size": [2, 8193], "counts": [2 * 8193]}, "a mask")


def test_labels_that_differ_in_case_or_share_a_colour(tmp_path):
    (tmp_path / "masks").mkdir()
    labels = "Car:200,0,0::\ncar:0,200,0::\nbus:0,0,200::\nvan:0,0,200::\n"
    (tmp_path / "masks/labelmap.txt").write_text(labels)
    assert np.array_equal(row_of(tmp_path, "Car", drawn((200, 0, 0), (0, 200, 0))).mask(0), ONE)
    for objects, cause in (("CAR", "Car or car"), ("bus", "bus and van have one colour")):
        (tmp_path / "val.csv").write_text(f"video,query,objects\nlab,it,{objects}\n")
        with pytest.raises(rcot.InputError, match=cause):
            read_custom(tmp_path, "val")[0].mask(0)


def test_two_videos_with_one_stem_are_two_videos(tmp_path):
    (tmp_path / "videos").mkdir()
    for number, name in enumerate(["clip.mp4", "clip.mov"]):
        encode(tmp_path / "videos" / name, [numbered(number)])
    save_frames(tmp_path / "masks/clip", [ONE])
    (tmp_path / "val.csv").write_text("video,query,objects\nclip.mp4,it,1\nclip.mov,it,1\n")
    with pytest.raises(rcot.InputError, match=r"truth of clip\.mp4 or of clip\.mov"):
        read_custom(tmp_path, "val")
    save_frames(tmp_path / "masks/clip.mov", [TWO])
    rows = read_custom(tmp_path, "val")
    assert [(row.video, number_on(row.open()[0])) for row in rows] == [
        ("clip.mp4", 0),
        ("clip.mov", 1),
    ]
    assert np.array_equal([row.mask(0) for row in rows], [ONE, TWO])


def test_questions_on_two_videos_do_not_get_one_file(tmp_path):
    (tmp_path / "cam.mp4").touch()

    def read(*videos):
        rows = [json.dumps({"video": v, "question": "Who?", "answer": "x"}) for v in videos]
        (tmp_path / "val.jsonl").write_text("\n".join(rows))
        return [question.source for question in read_custom_qa(tmp_path, "val")]

    assert read("/home/me/day1/cam.mp4", "day1/cam.mp4", "cam") == [tmp_path / "cam.mp4"] * 3
    with pytest.raises(rcot.InputError, match="would both be"):
        read("day1/cam.mp4", "day2/cam.mp4")
