import importlib.util

import numpy as np
from clips import encode, number_on, numbered, spoil

import rcot
from rcot.data.prepare import prepare_videos
from rcot.video.encoding import write_video


def test_videos_are_copied_for_decord_and_the_rest_are_reported(tmp_path):
    (source := tmp_path / "in" / "more").mkdir(parents=True)
    clip = encode(source / "clip.mp4", map(numbered, range(24)))
    write_video(
        source / "odd.mp4", [numbered(n)[:51, :75] for n in range(5)], 10, for_sampling=True
    )
    (source / "cut.mp4").write_bytes((source / "clip.mp4").read_bytes()[:600])
    (source / "empty.mov").touch()
    (source / ".DS_Store").touch()

    good, cut, empty, odd = prepare_videos(tmp_path / "in", tmp_path / "out")
    assert (good.copy, good.frames, good.dropped) == ("more/clip.mp4.mp4", 24, None)
    assert good.reader == ("decord" if importlib.util.find_spec("decord") else "PyAV")
    assert "cut off" in cut.dropped and empty.dropped == "the file is empty"
    assert rcot.Video(tmp_path / "out" / odd.copy)[0].shape == (51, 75, 3)
    original, copy = np.array(list(rcot.Video(clip)), int), rcot.Video(tmp_path / "out" / good.copy)
    for index in (17, 3, 23, 0):
        assert np.abs(original - copy[index]).mean(axis=(1, 2, 3)).argmin() == index


def test_a_copy_follows_its_source_and_names_the_damaged_frames(tmp_path):
    (tmp_path / "in").mkdir()
    for first in (0, 10):
        frames = map(numbered, range(first, first + 4))
        spoil(encode(tmp_path / "in/a.mp4", frames, g="1", aspect="2/1"), 2)
        (prepared,) = prepare_videos(tmp_path / "in", tmp_path / "out")
        copy = rcot.Video(tmp_path / "out" / prepared.copy)
        assert (number_on(copy[0]), copy.pixel_aspect, prepared.damaged) == (first, 2, (2,))
