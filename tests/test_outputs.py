import errno
import html
import json
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from clips import number_on, numbered
from PIL import Image
from results import contents
from scripted import ACCEPT, BOX, NOTHING, REJECT, SCAN, scripted

import rcot

MARKUP = '"><script>alert(1)</script>'


@pytest.fixture
def run(tmp_path, tiny_sam2):
    folder = tmp_path / "frames"
    folder.mkdir()
    for number in (1, 2, 10):
        Image.fromarray(numbered(number, 127, 95)).save(folder / f"shot_{number}.png")
    return lambda *replies, query="the bar": rcot.segment(
        folder, query, policy=scripted(*replies), tracker=tiny_sam2
    )


def test_what_a_run_writes(run, tmp_path):
    result, out = run(SCAN, REJECT, "3", ACCEPT, BOX), tmp_path / "out"
    result.save(out)
    masks = [f"masks/shot_{number}.png" for number in (1, 2, 10)]
    assert set(contents(out)) == {*masks, "overlay.mp4", "trace.json", "trace.html"}
    with Image.open(out / masks[2]) as image:
        assert (image.mode, image.size) == ("P", (127, 95))
        assert np.array_equal(image, result.masks[2]) and np.max(image) == 1

    stored = json.loads((out / "trace.json").read_text())
    assert (stored["format"], stored["outcome"], stored["keyframe"]) == (1, "found", 2)
    assert len(stored["rounds"]) == 2
    assert rcot.Trace.load(out / "trace.json") == result.trace


def test_the_overlay_is_what_browsers_play(run, tmp_path):
    run(SCAN, ACCEPT, NOTHING).save(tmp_path / "out")
    path = tmp_path / "out/overlay.mp4"
    with av.open(str(path)) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == (
            "h264",
            "yuv420p",
            128,
            96,
        )
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    assert [number_on(frame) for frame in rcot.Video(path)] == [1, 2, 10]


def test_a_failed_run_leaves_no_masks_to_mistake_for_absent(run, tmp_path):
    run(SCAN, ACCEPT, BOX).save(tmp_path / "out")
    run("?", "?", "?").save(tmp_path / "out", overwrite=True)
    assert set(contents(tmp_path / "out")) == {"trace.json", "trace.html"}


def test_markup_stays_text(run, tmp_path):
    replies = [SCAN.replace("Bars", MARKUP), ACCEPT.replace("clear", MARKUP + "\ud83d")]
    result = run(*replies, BOX.replace('"bar"', json.dumps(MARKUP)), query=MARKUP)
    result.save(tmp_path / "out")
    page = (tmp_path / "out/trace.html").read_text("utf-8")
    assert "<script>alert" not in page and MARKUP in html.unescape(page)
    assert "<script>alert" not in html.unescape(result.trace._repr_html_())


def test_a_trace_displays_after_its_video_has_moved(run, tmp_path):
    trace = run(SCAN, ACCEPT, BOX).trace
    assert "data:image/jpeg" in trace._repr_html_()
    shutil.rmtree(tmp_path / "frames")
    assert "has moved" in trace._repr_html_() and "Bars change." in trace._repr_html_()


def test_a_full_disk_leaves_the_earlier_results(run, tmp_path, monkeypatch):
    out = tmp_path / "out"
    run(SCAN, ACCEPT, BOX).save(out)
    (out / "notes.txt").write_text("mine")
    before, second = contents(out), run(SCAN, ACCEPT, NOTHING)

    def full(*args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full)
    with pytest.raises(rcot.InputError, match="out: No space left"):
        second.save(out)
    assert contents(out) == before


def test_masks_that_rcot_did_not_write_are_not_replaced(run, tmp_path):
    (tmp_path / "masks").mkdir()
    (tmp_path / "masks/mine.png").write_bytes(b"mine")
    with pytest.raises(rcot.InputError, match="not from an earlier rcot run"):
        run(SCAN, ACCEPT, NOTHING).save(tmp_path)
    assert (tmp_path / "masks/mine.png").read_bytes() == b"mine"


def test_the_input_is_not_replaced(run, tmp_path, tiny_sam2):
    run(SCAN, ACCEPT, NOTHING).save(tmp_path / "out")
    policy = scripted(SCAN, ACCEPT, NOTHING)
    again = rcot.segment(tmp_path / "out/overlay.mp4", "it", policy=policy, tracker=tiny_sam2)
    with pytest.raises(rcot.InputError, match="is an input"):
        again.save(tmp_path / "out")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not valid JSON"),
        ("[]", "not an rcot trace"),
        ('{"format": 2}', "format 2"),
        ('{"format": 1}', "query"),
    ],
)
def test_unreadable_traces(tmp_path, text, cause):
    (tmp_path / "trace.json").write_text(text)
    with pytest.raises(rcot.InputError, match=f"trace.json: .*{cause}"):
        rcot.Trace.load(tmp_path / "trace.json")
