"""Two things with one name or id are never taken for one."""

import json
import shutil

import numpy as np
import pytest
from benchmarks import read_dataset, rle
from clips import encode, numbered
from painting import Lab, cups

import rcot
from rcot.data.predictions import open_coarse
from rcot.data.vqa.sources import Videos


def touch(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_two_videos_with_one_id(tmp_path):
    north, south = touch(tmp_path / "north/clip.mp4", "a"), touch(tmp_path / "south/clip.mp4", "a")
    assert Videos(tmp_path).by_id("clip") == north  # the other is only a copy
    south.write_text("another")
    with pytest.raises(rcot.InputError, match=r"could be .*north.* or .*south"):
        Videos(tmp_path).by_id("clip")
    assert Videos(tmp_path).by_id("south/clip") == south


def test_a_missing_video_is_not_replaced_by_a_namesake(tmp_path):
    cam = touch(tmp_path / "videos/cam.mp4")
    videos = Videos(tmp_path)
    assert videos.by_path("cam.mp4") == videos.by_path("/home/ana/day1/cam.mp4") == cam
    with pytest.raises(rcot.InputError, match=r"day1.cam\.mp4 and day2.cam\.mp4 would both be"):
        videos.by_path("day2/cam.mp4")
    (tmp_path / "videos/day2").mkdir()
    assert not Videos(tmp_path).by_path("day2/cam.mp4").exists()


def test_a_coarse_track_is_that_of_the_video_s_own_folder(tmp_path):
    lab = Lab(tmp_path)
    videos = {}
    for number, name in enumerate(("north/clip", "south/clip"), 1):
        lab.film(name)
        videos[name] = {"0": {"exp": "it", "prediction_masks": [rle(cups() == number)] * 3}}
    results = touch(tmp_path / "results.json", json.dumps(videos))
    track = open_coarse(results, rcot.Video(lab.root / "videos/south/clip"), "it")
    assert np.array_equal(track[0], cups() == 2)
    with pytest.raises(rcot.InputError, match="could be its north/clip or its south/clip"):
        open_coarse(results, rcot.Video(lab.root / "videos/clip"), "it")


@pytest.mark.parametrize(
    ("other", "cause"), [("Clip", "2 expressions of clip have"), ("clip/0", "would lie inside")]
)
def test_results_that_would_share_a_folder(tmp_path, other, cause):
    video = {"frames": ["0"], "expressions": {"0": {"exp": "it"}}}
    meta = json.dumps({"videos": {"clip": video, other: video}})
    touch(tmp_path / "valid/meta_expressions.json", meta)
    with pytest.raises(rcot.InputError, match=cause):
        read_dataset("mevis", tmp_path, "valid")


def test_davis_videos_that_differ_only_in_case(davis):
    touch(davis / "ImageSets/2017/val.txt", "classic-car\nClassic-Car\n")
    with pytest.raises(rcot.InputError, match=r"line 2: .* differ only in case"):
        read_dataset("ref-davis", davis, "val")


def test_a_check_tells_namesakes_apart(tmp_path):
    lab = Lab(tmp_path)
    for grey, name in enumerate(("a/b", "a_b")):
        lab.film(name, grey)
    lab.list("a/b,the cup,1", "a_b,the cup,1")
    other = Lab(tmp_path / "other")
    same = shutil.copytree(lab.root, tmp_path / "same")
    against = [("custom", same, "val"), ("custom", other.root, "val")]
    found = rcot.check("custom", lab.root, tmp_path / "out", against=against)
    assert len(set(found.overlays)) == 2
    assert "a/b is also in custom val" in found.problems


def test_a_check_reads_both_files_that_have_one_stem(tmp_path):
    (tmp_path / "videos").mkdir()
    encode(tmp_path / "videos/clip.mp4", map(numbered, range(2)))
    touch(tmp_path / "videos/clip.avi", "cut off")
    touch(tmp_path / "val.csv", "video,query\nclip.mp4,it\nclip.avi,it\n")
    (problem,) = rcot.check("custom", tmp_path).problems
    assert "clip.avi" in problem
