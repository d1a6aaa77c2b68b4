"""Reading the five benchmarks, and a user's own data."""

import json
import shutil

import numpy as np
import pytest
from benchmarks import (
    FRAMES,
    MAKERS,
    joint,
    palette,
    read_dataset,
    rle,
    save_json,
    save_video,
    shape,
)
from clips import encode, number_on, numbered
from PIL import Image
from pycocotools import mask as coco

import rcot
from rcot.cli import main
from rcot.data import truth
from rcot.data.text import text_encoding

TRAINABLE = {name: "train" if name == "ref-youtube-vos" else "val" for name in MAKERS}


@pytest.fixture
def make(tmp_path):
    return lambda dataset: MAKERS[dataset](tmp_path / dataset)


def contents(dataset, root):
    return [
        (e.video, e.id, e.query, e.kind, e.names(), len(e.open()), np.array([*e.truth()]).tobytes())
        for e in read_dataset(dataset, root, TRAINABLE[dataset])
    ]


def edit(path, change):
    fields = json.loads(path.read_text(encoding="utf-8"))
    change(fields)
    path.write_text(json.dumps(fields), encoding="utf-8")


@pytest.mark.parametrize("dataset", MAKERS)
def test_the_first_expression_is_the_box(make, dataset):
    first = read_dataset(dataset, make(dataset), TRAINABLE[dataset])[0]
    (target,) = first.targets(0)
    assert tuple(target.box) == (10, 19, 41, 62) and target.box.contains(target.point)
    assert np.array_equal(first.mask(0) > 0, shape(1, 0))
    assert (len(first.open()), first.evidence) == (5, (0, 1, 2, 3, 4))


def test_several_targets_and_none(make):
    _, _, both, brief, absent, *_ = read_dataset("mevis", make("mevis"), "val")
    assert np.array_equal([*both.truth()], [joint([1, 2], frame) for frame in range(5)])
    assert [len(e.targets(4)) for e in (both, brief, absent)] == [2, 0, 0]
    assert (brief.evidence, absent.evidence, absent.kind) == ((0, 1), (), "absent")
    assert not np.any([*absent.truth()])


@pytest.mark.parametrize("dataset", MAKERS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1", "utf-16"])
def test_files_as_people_save_them(make, dataset, encoding):
    root = make(dataset)
    clean = contents(dataset, root)
    for path in [*root.rglob("*")]:
        if path.is_dir():
            (path / ".DS_Store").write_bytes(b"\0\1")
            (path / "._00000.png").write_bytes(b"\0\5")
        elif path.suffix in (".json", ".txt", ".csv"):
            path.write_bytes(path.read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    with text_encoding("latin-1" if encoding == "latin-1" else None):
        assert contents(dataset, root) == clean


@pytest.mark.parametrize("dataset", ["mevis", "revos", "reasonvos", "ref-youtube-vos"])
def test_ids_as_numbers_or_strings_and_unknown_fields(make, dataset):
    def other(value):
        if isinstance(value, list):
            return [other(each) for each in value]
        return str(value) if isinstance(value, int) else int(value)

    def change(fields):
        fields["version"] = 2
        for video in fields["videos"].values():
            video |= {"frames": other(video["frames"]), "audio": None}
            entries = video["expressions"]
            for entry in entries.values() if isinstance(entries, dict) else entries:
                ids = {"obj_id", "anno_id", "type_id", "exp_id"} & entry.keys()
                entry |= {key: other(entry[key]) for key in ids} | {"tp": 0.5}

    root = make(dataset)
    clean = contents(dataset, root)
    for path in root.rglob("meta_expressions*.json"):
        edit(path, change)
    assert contents(dataset, root) == clean


@pytest.mark.parametrize("dataset", ["ref-youtube-vos", "custom"])
@pytest.mark.parametrize("value", [np.uint8(1), np.uint8(255), True])
def test_binary_masks_are_object_1(make, dataset, value):
    root = make(dataset)
    for frame, path in enumerate(sorted(root.rglob("*.png"))):
        Image.fromarray(shape(1, frame) * value).save(path)
    first = read_dataset(dataset, root, "train")[0]
    assert np.array_equal([*first.truth()], [shape(1, frame) for frame in range(5)])


@pytest.mark.parametrize("bad", ["../../x", "/tmp/x", "a/../../x", "C:x", "a\\..\\x", "", "a\0"])
@pytest.mark.parametrize("place", ["video", "id", "frame"])
def test_no_name_leads_outside_the_output(make, bad, place):
    root = make("mevis")
    entry = {"exp": "it", "anno_id": [1]}
    video = {
        "frames": [bad if place == "frame" else "00000"],
        "expressions": {bad if place == "id" else "0": entry},
    }
    save_json(
        root / "valid_u/meta_expressions.json",
        {"videos": {bad if place == "video" else "u0": video}},
    )
    with pytest.raises(rcot.InputError, match=r"meta_expressions\.json.*cannot be the name"):
        read_dataset("mevis", root, "val")


def test_masks_pair_with_the_listed_frames_and_not_with_those_on_disk(make):
    root = make("revos")
    folder = root / "JPEGImages/MOSE/train/a1b2"
    shutil.rmtree(folder)
    folder.mkdir()
    for index in range(21):
        Image.fromarray(numbered(index)).save(folder / f"{index:05}.jpg")
    last = read_dataset("revos", root, "val")[-1]
    assert [number_on(frame) for frame in last.open()] == [0, 5, 10, 15, 20]
    found = rcot.check("revos", root)
    assert not found.problems and "21 images on disk, of which the 5 listed" in found.notes[-1]


def test_the_other_layouts(make):
    revos, mevis = make("revos"), make("mevis")
    clean = contents("revos", revos), contents("mevis", mevis)
    for folder in (revos / "JPEGImages").iterdir():
        folder.rename(revos / folder.name)
    (revos / "JPEGImages").rmdir()
    (mevis / "valid_u/meta_expressions.json").rename(mevis / "valid_u/meta_expressions_v2.json")
    assert (contents("revos", revos), contents("mevis", mevis / "valid_u")) == clean


def test_youtube_s_valid_split_leaves_out_the_test_videos(make):
    expressions = read_dataset("ref-youtube-vos", make("ref-youtube-vos"), "val")
    assert [(e.video, e.id, e.has_truth) for e in expressions] == [
        ("y1", "0", False),
        ("y1", "1", False),
    ]


def test_the_real_youtube_metadata(real_data):
    expressions = read_dataset("ref-youtube-vos", real_data / "ref-youtube-vos", "valid")
    assert len({e.video for e in expressions}) == 507 and not expressions[0].has_truth


def test_reading_a_split_decodes_no_mask(make):
    root = make("mevis")
    (root / "valid_u/mask_dict.json").write_text("{")
    first = read_dataset("mevis", root, "val")[0]
    with pytest.raises(rcot.InputError, match=r"mask_dict\.json: not valid JSON"):
        first.mask(0)


@pytest.mark.filterwarnings("ignore:__array__")
def test_rle_is_read_as_pycocotools_writes_it():
    rng = np.random.default_rng(0)
    for share in (0, 0.001, 0.5, 0.999, 1):
        mask = (rng.random((31, 17)) < share).repeat(rng.integers(1, 40), axis=0)
        assert np.array_equal(truth.decode(rle(mask), ""), mask)
    plain = {"size": [2, 3], "counts": [1, 3, 2]}
    assert np.array_equal(truth.decode(plain, ""), coco.decode(coco.frPyObjects(plain, 2, 3)))


@pytest.mark.parametrize(
    "bad",
    [
        {"size": [80, 80], "counts": "0Pb1"},
        {"size": [10**6] * 2, "counts": [10**12]},
        {"size": [2, 2]},
        {"size": [2, 2], "counts": [1.5, 2.5]},
        "x",
    ],
)
def test_a_broken_rle_is_refused(bad):
    with pytest.raises(rcot.InputError, match="here: not a COCO RLE"):
        truth.decode(bad, "here")


@pytest.mark.parametrize(
    "text",
    [
        "Video;Query;Objects\r\nKitchen;the box;1\r\n;;\r\n",
        "sep=,\n\nvideo, query, objects, notes\n kitchen , the  box, 1.0,mine\n",
        "objects\tquery\tvideo\n01\tthe box\tkitchen\n",
    ],
)
def test_a_table_as_spreadsheets_save_it(make, text):
    root = make("custom")
    clean = contents("custom", root)[:1]
    (root / "val.csv").write_text(text, newline="")
    assert contents("custom", root) == clean


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("kitchen,the box,", "line 2: objects must be"),
        ("kitchen,the box, and more,1", "line 2: more cells than columns"),
        ('kitchen,"the box,1', "line 2: unexpected end"),
        ("../kitchen,the box,1", "line 2: .* cannot be the name"),
        ("kitchen,,1", "line 2: the video or the query is empty"),
    ],
)
def test_a_bad_row_is_named(make, rows, cause):
    (root := make("custom")).joinpath("val.csv").write_text(f"video,query,objects\n{rows}\n")
    with pytest.raises(rcot.InputError, match=f"val.csv, {cause}"):
        read_dataset("custom", root, "val")


def test_a_video_file_with_masks_on_a_few_frames(tmp_path):
    for folder in ("videos", "masks/a clip"):
        (tmp_path / folder).mkdir(parents=True)
    encode(tmp_path / "videos/a clip.mp4", map(numbered, range(12)))
    for frame in (2, 10):
        Image.fromarray(palette(0)).save(tmp_path / f"masks/a clip/{frame}.png")
    (tmp_path / "val.csv").write_text(
        "video,query,objects\na clip,all of it,all\na clip.mp4,the disc,2\n"
    )
    first, second = read_dataset("custom", tmp_path, "val")
    assert (first.video, second.id, len(first.open()), first.labelled()) == (
        "a clip",
        "1",
        12,
        [2, 10],
    )
    assert np.array_equal(first.mask(10), palette(0) > 0)
    assert [number_on(frame) for frame in first.only_labelled().open()] == [2, 10]


@pytest.mark.parametrize("dataset", [name for name in MAKERS if name != "custom"])
def test_a_sound_dataset_passes_the_check(make, dataset, tmp_path, capsys):
    assert main(["check", dataset, str(make(dataset)), "--out", str(tmp_path / "out")]) == 0
    assert " 0 problems" in capsys.readouterr().out and any((tmp_path / "out").glob("*.png"))


def test_the_check_reports_every_fault(make, tmp_path, capsys):
    root = make("mevis")
    (root / "valid_u/JPEGImages/u0/00005.jpg").unlink()
    (root / "valid_u/JPEGImages/u1/00010.jpg").write_bytes(b"\xff\xd8 cut off")
    edit(root / "valid_u/mask_dict.json", lambda tracks: tracks["1"].append(None))
    edit(root / "valid_u/mask_dict.json", lambda t: t.update({"12": [rle(np.ones((8, 8)))] * 5}))
    edit(root / "train/meta_expressions.json", lambda f: f["videos"].update(u1=f["videos"]["t1"]))
    assert main(["check", "mevis", str(root), "--out", str(tmp_path / "out")]) == 1
    report = capsys.readouterr().out
    for fault in (
        "u0: 1 of the 5 frames missing (00005)",
        "00010.jpg: not a readable image",
        "anno_id 1 has 6 masks, but 5 frames are listed",
        "a true mask is 8x8, but its frames are 128x96",
        "u1 is also in mevis train",
    ):
        assert fault in report


def test_the_check_finds_a_video_in_another_dataset(make):
    mevis, custom = make("mevis"), make("custom")
    shutil.rmtree(custom / "videos/kitchen")
    shutil.copytree(mevis / "valid_u/JPEGImages/u1", custom / "videos/kitchen")
    save_video(custom / "videos/other", FRAMES)
    found = rcot.check("mevis", mevis, against=[("custom", custom, "train")])
    assert found.notes == ["u1 looks the same as kitchen of custom train"]


@pytest.mark.parametrize("has_own_list", [True, False])
def test_youtube_s_released_validation_masks_are_scored(make, tmp_path, has_own_list):
    """The authors link to them in github.com/skynbe/Refer-Youtube-VOS/issues/7. The layout is the
    one that public projects read: a 0/255 PNG for each expression and frame."""
    root = make("ref-youtube-vos")
    for id_ in (0, 1):
        (folder := root / f"valid/Annotations/y1/{id_}").mkdir(parents=True)
        for frame, name in enumerate(FRAMES):
            Image.fromarray(shape(id_ + 1, frame) * np.uint8(255)).save(folder / f"{name}.png")
    if has_own_list:
        entries = {"0": {"exp": "the box", "obj_id": "3"}, "1": {"exp": "the disc", "obj_id": "7"}}
        videos = {"y1": {"frames": FRAMES, "expressions": entries}}
        save_json(root / "valid/meta_expressions_challenge.json", {"videos": videos})
        shutil.rmtree(root / "meta_expressions/test")
    guess = shutil.copytree(root / "valid/Annotations", tmp_path / "guess")
    shutil.rmtree(guess / "y1/1")
    metrics = rcot.score("ref-youtube-vos", root, guess, tmp_path / "out")
    assert (metrics["JF"], metrics["count"]) == (0.5, 2)
    assert not (tmp_path / "out/submission.zip").exists()
