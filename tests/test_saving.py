"""Saving loses no work, and a result stays with its video."""

import shutil
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from clips import encode, numbered
from PIL import Image
from results import clip, contents, left_of, result

import rcot
from rcot.cli import main
from rcot.runtime.output import RECORDS
from rcot.trace import Correction
from rcot.video.encoding import write_video
from rcot.video.masks import write_mask

CLICK = (Correction(1, positive=((45, 20),)),)
SETTINGS = {"quality": "fast", "device": "cpu", "policy": {"model": "a"}}


@pytest.fixture
def cups(tmp_path):
    return clip(tmp_path / "cups")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def as_version_0_1(cups, out, **fields):
    """It kept no records, and no identity of the video."""
    result(cups, video=replace(cups.info, identity=""), **fields).save(out)
    shutil.rmtree(out / RECORDS)


def test_a_model_that_was_downloaded_since_makes_no_other_run(cups, out):
    result(cups, models={"used": "a", "unused": None}).save(out)
    result(cups, left=40, models={"used": "a", "unused": "b"}).save(out)
    assert left_of(rcot.Result.load(out)) == 40
    with pytest.raises(rcot.InputError, match=r"other settings \(used\)"):
        result(cups, models={"used": "c", "unused": "b"}).save(out)


def test_the_same_run_again_keeps_masks_made_by_hand(cups, out):
    result(cups, settings=SETTINGS).save(out)
    (out / "masks/cups").mkdir()
    (out / "masks/cups/00000.png").write_bytes(b"mine")
    shutil.copy(out / "masks/00000.png", out / "masks/draft.png")
    result(cups, "The cup.", 40, settings=SETTINGS | {"device": "cuda"}).save(out)
    assert contents(out)["masks/cups/00000.png"] == b"mine" and "masks/draft.png" in contents(out)
    assert left_of(rcot.Result.load(out)) == 40


@pytest.mark.parametrize(
    ("earlier", "later", "cause"),
    [
        ({"corrections": CLICK}, {}, "corrections that this one lacks"),
        ({"corrections": CLICK}, {"outcome": "failed", "left": None}, "corrections"),
        ({"settings": {"keyframe": 1}}, {}, "chosen by hand"),
        ({}, {"outcome": "failed", "left": None}, "this run failed"),
        ({}, {"outcome": "answered", "left": None}, "asked in another way"),
        ({}, {"query": "the saucer"}, "another query"),
        ({"settings": SETTINGS}, {"settings": {"policy": {"model": "b"}}}, "policy.model"),
        ({"models": {"mine": "abc"}}, {"models": {"mine": "def"}}, "other settings"),
    ],
)
def test_other_work_is_replaced_only_with_overwrite(cups, out, earlier, later, cause):
    result(cups, **earlier).save(out)
    before, rerun = contents(out), result(cups, **later)
    with pytest.raises(rcot.InputError, match=f"{cause}.*--overwrite"):
        rerun.save(out)
    assert contents(out) == before
    rerun.save(out, overwrite=True)
    assert rcot.Trace.load(out) == rerun.trace


def test_another_video_or_part_is_another_run(cups, out, tmp_path):
    result(cups).save(out)
    for other in (cups[1:], clip(tmp_path / "day2/cups", (0, 1, 7))):
        with pytest.raises(rcot.InputError, match="another video"):
            result(other).save(out)


def test_a_retry_and_a_further_correction_need_no_overwrite(cups, out):
    result(cups, left=None, outcome="failed").save(out)
    for corrections in ((), CLICK, CLICK * 2):
        result(cups, corrections=corrections).save(out)
    assert len(rcot.Trace.load(out).corrections) == 2


def test_a_painted_mask_is_loaded_and_kept(cups, out):
    absent = result(cups, left=None, outcome="absent")
    absent.save(out)
    write_mask(out / "masks/00000.png", result(cups, left=40).masks[0])
    with pytest.raises(rcot.InputError, match=r"00000\.png was changed"):
        absent.save(out)
    loaded = rcot.Result.load(out)
    assert (left_of(loaded), loaded.trace.outcome, loaded.trace.visible) == (40, "found", ((0, 0),))
    loaded.save(out, overwrite=True)
    assert rcot.Trace.load(out).painted == (0,)
    with pytest.raises(rcot.InputError, match="edited by hand"):
        absent.save(out)


@pytest.mark.parametrize("overwrite", [False, True])
def test_one_query_is_saved_back_among_the_others(cups, out, overwrite):
    rcot.ResultSet(result(cups, f"cup {left}", left) for left in (5, 25, 45)).save(out)
    result(cups, "cup 25", 70, corrections=CLICK).save(out, overwrite=overwrite)
    assert list(map(left_of, rcot.Result.load(out))) == [5, 70, 45]


def test_results_of_two_videos_are_not_saved_as_one(cups, out):
    with pytest.raises(rcot.InputError, match="of one video"):
        rcot.ResultSet([result(cups[:2]), result(cups[1:])]).save(out)


def test_a_folder_of_version_0_1_is_replaced_without_loss(cups, out):
    as_version_0_1(cups, out)
    (out / "masks/mine.png").write_bytes(b"mine")
    before = contents(out)
    assert left_of(rcot.Result.load(out)) == 5
    result(cups, left=40).save(out)
    assert left_of(rcot.Result.load(out)) == 40
    assert contents(out / "rcot-backup/1") | {"masks/mine.png": b"mine"} == before
    assert (out / "masks/mine.png").exists()


def test_a_folder_of_version_0_1_keeps_its_corrections(cups, out):
    as_version_0_1(cups, out, corrections=CLICK)
    with pytest.raises(rcot.InputError, match="corrections"):
        result(cups).save(out)


def test_one_pixel_of_a_later_frame_makes_it_another_video(cups, out, tmp_path):
    made = result(cups)
    made.save(out)
    frame = sorted(cups.path.iterdir())[2]
    pixels = np.array(Image.open(frame))
    pixels[0, 0] ^= 128
    Image.fromarray(pixels).save(frame)
    for use in (
        lambda: rcot.Result.load(out),
        lambda: rcot.Result.load(out, video=cups.path),
        lambda: rcot.export(out, tmp_path / "out.json"),
        lambda: made.add_to(tmp_path / "lab"),
        lambda: made.save(tmp_path / "again"),
    ):
        with pytest.raises(rcot.InputError, match="changed since"):
            use()
    assert main(["view", str(out), "--out", str(tmp_path / "page.html")]) == 0
    assert "no longer the video that was traced" in (tmp_path / "page.html").read_text()


def test_a_copy_in_another_format_is_taken_on_trust(cups, out, tmp_path):
    result(cups).save(out)
    copy = encode(tmp_path / "copy.mp4", map(numbered, range(3)))
    loaded = rcot.Result.load(out, video=copy, trust_video=True)
    loaded.save(tmp_path / "again")
    assert left_of(rcot.Result.load(tmp_path / "again")) == 5


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["the cup"], "corrections that this one lacks"),
        (["the saucer"], "another query"),
        ([f"cup {n}" for n in range(255)], "from 1 to 254 queries"),
        (["the cup", "--coarse", "out", "--overwrite"], "is an input"),
    ],
)
def test_the_command_refuses_before_it_loads_a_model(cups, out, monkeypatch, capsys, words, cause):
    result(cups, corrections=CLICK).save(out)
    monkeypatch.chdir(out.parent)
    assert main(["segment", "cups", *words, "--out", "out", "--policy", "./no/such/model"]) == 2
    assert cause in capsys.readouterr().err


def test_view_replaces_only_its_own_page_of_the_same_traces(cups, out, tmp_path):
    result(cups).save(out)
    result(cups, "the saucer").save(tmp_path / "other")
    page = tmp_path / "index.html"
    page.write_text("my site")
    view = ["view", "--out", str(page)]
    assert main([*view, str(out)]) == 2 and page.read_text() == "my site"
    assert main([*view, str(out), "--overwrite"]) == 0
    assert (tmp_path / "rcot-backup/1/index.html").read_text() == "my site"
    assert main([*view, str(out)]) == 0
    assert main([*view, str(tmp_path / "other")]) == 2 and "saucer" not in page.read_text()


def test_damaged_frames_are_stated(cups, out):
    result(cups, video=replace(cups.info, damaged=(1, 2))).save(out)
    trace = rcot.Trace.load(out)
    assert trace.video.damaged == (1, 2) and trace.summary().endswith("damaged frames: 1-2")
    assert "damaged frames: 1-2" in (out / "trace.html").read_text()


def test_the_page_shows_wide_pixels_wide(out, tmp_path):
    write_video(tmp_path / "wide.mp4", map(numbered, range(2)), 24, pixel_aspect=Fraction(3, 2))
    result(rcot.Video(tmp_path / "wide.mp4")).save(out)
    page = (out / "trace.html").read_text()
    assert 'viewBox="0 0 192 96"' in page and "scale(1.5 1)" in page
