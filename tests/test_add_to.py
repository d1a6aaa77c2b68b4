"""`add_to` loses no label, and writes only what its reader gives back."""

import shutil

import numpy as np
import pytest
import results
from clips import encode, number_on, numbered, save_frames, spoil, true_mask

import rcot
from rcot.data.custom import read_custom
from rcot.video.masks import write_mask

FRAMES = [numbered(n) for n in range(6)]


def result(video, left=5, query="the cup"):
    """A square whose left edge is at `left`, or `absent` if that is None."""
    return results.result(video, query, left, outcome="absent" if left is None else "found")


def lefts(row):
    """The left edge of the truth on each labelled frame."""
    columns = [np.flatnonzero(mask.any(axis=0)) for mask in row.truth()]
    edges = [int(shown[0]) if len(shown) else None for shown in columns]
    return dict(zip(row.labelled(), edges, strict=True))


@pytest.fixture(params=["folder", "file"])
def clip(request, tmp_path):
    """A video that lies in the dataset at `tmp_path`."""
    if request.param == "folder":
        return rcot.Video(save_frames(tmp_path / "videos/clip", FRAMES))
    (tmp_path / "videos").mkdir()
    return rcot.Video(encode(tmp_path / "videos/clip.mp4", FRAMES))


def test_parts_add_up(clip, tmp_path):
    result(clip[:3], 5).add_to(tmp_path)
    result(clip[2:5], 40, "The  cup.").add_to(tmp_path)
    (row,) = read_custom(tmp_path, "train")
    assert lefts(row) == {0: 5, 1: 5, 2: 40, 3: 40, 4: 40}


def test_absent_on_a_part_labels_only_that_part(clip, tmp_path):
    result(clip[:2], None).add_to(tmp_path)
    (row,) = read_custom(tmp_path, "train")
    assert lefts(row) == {0: None, 1: None} and not row.has_target
    result(clip[4:], 40).add_to(tmp_path)
    (row,) = read_custom(tmp_path, "train")
    assert lefts(row) == {0: None, 1: None, 4: 40, 5: 40} and row.has_target
    result(clip, None).add_to(tmp_path)
    assert lefts(read_custom(tmp_path, "train")[0]) == dict.fromkeys(range(6))


def test_a_part_keeps_the_rest_of_a_persons_masks(clip, tmp_path):
    (tmp_path / "masks/clip").mkdir(parents=True)
    for frame in (0, 1, 3):
        write_mask(tmp_path / f"masks/clip/{frame}.png", true_mask())
    (tmp_path / "train.csv").write_text("video,query,objects\nclip,the cup,2\n")
    result(clip[:1], None).add_to(tmp_path)
    assert lefts(read_custom(tmp_path, "train")[0]) == {0: None, 1: 70, 3: 70}
    assert len(list((tmp_path / "masks/clip").iterdir())) == 3


def test_a_part_does_not_turn_boxes_into_masks(clip, tmp_path):
    (tmp_path / "boxes.txt").write_text("1,1,11,11,20,20,1,1,1\n6,1,11,11,20,20,1,1,1\n")
    table = "video,query,objects,masks\nclip,the cup,1,boxes.txt\n"
    (tmp_path / "train.csv").write_text(table)
    with pytest.raises(rcot.InputError, match="its truth is boxes"):
        result(clip[:2]).add_to(tmp_path)
    assert (tmp_path / "train.csv").read_text() == table


def test_a_copy_under_another_name_is_the_same_video(clip, tmp_path):
    result(clip, 5).add_to(tmp_path)
    copy = shutil.copytree if clip.path.is_dir() else shutil.copyfile
    elsewhere = rcot.Video(copy(clip.path, tmp_path / f"other{clip.path.suffix}"))
    result(elsewhere[5:], 40).add_to(tmp_path)
    (row,) = read_custom(tmp_path, "train")
    assert lefts(row) == {0: 5, 1: 5, 2: 5, 3: 5, 4: 5, 5: 40}


def test_a_part_from_elsewhere_keeps_its_row_once_the_whole_video_is_there(clip, tmp_path):
    result(clip[:2], 5).add_to(tmp_path / "lab")
    result(clip, 20, "a dog").add_to(tmp_path / "lab")
    result(clip[:2], 40).add_to(tmp_path / "lab")
    part, _ = read_custom(tmp_path / "lab", "train")
    assert lefts(part) == {0: 40, 1: 40}


def test_two_rows_with_the_query_are_refused(clip, tmp_path):
    (tmp_path / "train.csv").write_text("video,query,objects\nclip,the cup,1\nclip,The cup,2\n")
    with pytest.raises(rcot.InputError, match="ids 0 and 1"):
        result(clip).add_to(tmp_path)


@pytest.mark.parametrize("inside", [False, True])
@pytest.mark.parametrize(
    "name", ["A: kitchen", "take\t2", "two\nlines", " end ", "a\\b", "=1", "'=1", "é" * 125, ".a"]
)
def test_any_name_reads_back(tmp_path, name, inside):
    folder = tmp_path / ("lab/videos" if inside else "elsewhere")
    result(rcot.Video(save_frames(tmp_path / "plain", FRAMES[:1]))).add_to(tmp_path / "lab")
    result(rcot.Video(save_frames(folder / name, FRAMES[3:4])), 40).add_to(tmp_path / "lab")
    rows = read_custom(tmp_path / "lab", "train")
    assert [(number_on(row.open()[0]), lefts(row)) for row in rows] == [(0, {0: 5}), (3, {0: 40})]


def test_videos_with_one_name_stay_apart(tmp_path):
    (tmp_path / "Videos").mkdir()
    (tmp_path / "train.csv").write_text("video,query,objects\ncam,away,none\n")
    for day in (1, 2):
        video = rcot.Video(save_frames(tmp_path / f"day{day}/cam", FRAMES[day : day + 1]))
        result(video, 10 * day).add_to(tmp_path)
    away, *rows = read_custom(tmp_path, "train")
    assert not away.source.exists() and not (tmp_path / "videos").is_dir()
    assert [(number_on(row.open()[0]), lefts(row)) for row in rows] == [(1, {0: 10}), (2, {0: 20})]


@pytest.mark.parametrize("root", ["clip", "clip/lab", "."])
def test_a_dataset_may_lie_among_the_frames(tmp_path, root):
    folder = tmp_path / ("videos" if root == "." else "clip")
    video = rcot.Video(save_frames(folder, FRAMES[:2]))
    for left in (5, 40):
        result(video, left).add_to(tmp_path / root)
    (row,) = read_custom(tmp_path / root, "train")
    assert sorted(path.name for path in row.source.iterdir()) == ["00000.png", "00001.png"]
    assert lefts(row) == {0: 40, 1: 40}


def test_masks_of_damaged_frames_do_not_become_truth(tmp_path):
    path = encode(tmp_path / "clip.mp4", FRAMES, g="1")
    spoil(path, 2)
    result(rcot.Video(path)).add_to(tmp_path / "lab")
    assert read_custom(tmp_path / "lab", "train")[0].labelled() == [0, 1, 3, 4, 5]
