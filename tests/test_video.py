import importlib.util
import random

import av
import numpy as np
import pytest
from clips import encode, number_on, numbered, save_frames
from PIL import Image

from rcot import InputError, Video
from rcot.video.decoding import DecordReader, PyAVReader

COUNT = 70
FRAMES = [numbered(i) for i in range(COUNT)]
B_FRAMES = {"g": "16", "bf": "3", "sc_threshold": "0"}
FILES = {
    "plain.mp4": B_FRAMES,
    "open-gop.mp4": {"x264_params": "open-gop=1:keyint=16:bframes=3:b-adapt=0:scenecut=0"},
    "hevc.mov": {"codec": "libx265", "x265_params": "log-level=none:keyint=16"},
    "ten-bit.mp4": {"pix_fmt": "yuv420p10le", "g": "16"},
    "broadcast.ts": B_FRAMES,
    "bare.h264": B_FRAMES,
    "recorder.webm": {"codec": "libvpx", "muxer": {"live": "1"}, "g": "16"},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "h264.avi": B_FRAMES,
    "anim.gif": {"codec": "gif", "pix_fmt": "rgb8"},
    "variable-rate.mkv": {"times": [i + 4 * (i // 10) for i in range(COUNT)], **B_FRAMES},
    "intra.mp4": {"g": "1"},
    "видео: é 50%d.mp4": B_FRAMES,
}


def assert_exact(video, expected):
    assert len(video) == len(expected)
    order = list(range(len(video)))
    for index in order + order[::-1] + random.Random(0).sample(order, len(order)):
        assert number_on(video[index]) == expected[index]


@pytest.mark.parametrize("name", FILES)
def test_every_frame_is_right_in_any_order(tmp_path, name):
    assert_exact(Video(encode(tmp_path / name, FRAMES, **FILES[name])), range(COUNT))


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_phone_video_is_upright(tmp_path, degrees, mirrored):
    stored = [np.rot90(f[:, ::-1] if mirrored else f, -degrees // 90) for f in FRAMES[:6]]
    turn = {"degrees": degrees, "hflip": mirrored}
    video = Video(encode(tmp_path / "phone.mp4", stored, turn=turn, g="1"))
    assert (video.width, video.height) == (128, 96)
    assert_exact(video, range(6))


def test_frames_trimmed_by_an_edit_list_are_left_out(tmp_path):
    path = encode(tmp_path / "trimmed.mp4", FRAMES, times=range(-10, COUNT - 10), **B_FRAMES)
    assert_exact(Video(path), range(10, COUNT))


def test_a_recording_that_changes_size_keeps_its_first(tmp_path):
    first = encode(tmp_path / "a.h264", FRAMES[:5])
    second = encode(tmp_path / "b.h264", [numbered(i, 64, 48) for i in range(5, 10)])
    first.write_bytes(first.read_bytes() + second.read_bytes())
    video = Video(first)
    assert {frame.shape for frame in video} == {(96, 128, 3)}
    assert_exact(video, range(10))


@pytest.mark.skipif(not importlib.util.find_spec("decord"), reason="decord has no wheel here")
def test_decord_reads_only_files_of_keyframes(tmp_path):
    assert isinstance(Video(encode(tmp_path / "a.mp4", FRAMES, g="1"))._reader, DecordReader)
    assert isinstance(Video(encode(tmp_path / "b.mp4", FRAMES, g="16"))._reader, PyAVReader)


def test_changing_a_frame_does_not_change_the_video(video):
    video[3][:] = 0
    assert number_on(video[3]) == 3


def test_indexing(video):
    assert number_on(video[-1]) == number_on(video[np.int64(23)]) == 23
    with pytest.raises(IndexError, match="24 frames"):
        video[24]
    assert video.sample(4) == (3, 9, 15, 21)
    assert video.sample(99) == tuple(range(24))


@pytest.mark.parametrize(
    ("name", "muxer"),
    [("a.mp4", None), ("b.mp4", {"movflags": "+faststart"}), ("c.mkv", None), ("d.avi", None)],
)
def test_a_cut_off_file_is_refused(tmp_path, name, muxer):
    noise = np.random.default_rng(0).integers(0, 255, (COUNT, 48, 64, 3), np.uint8)
    path = encode(tmp_path / name, noise, muxer=muxer)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.raises(InputError, match=f"{name}.*cut off"):
        Video(path)


def test_files_that_are_no_video(tmp_path):
    with av.open(str(tmp_path / "sound.mp4"), "w") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        container.mux(stream.encode(silence) + stream.encode())
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.txt").write_text("not a video\n" * 500)
    (tmp_path / "folder").mkdir()
    causes = {
        "sound.mp4": "only audio",
        "empty.mp4": "empty",
        "notes.txt": "no video|not a video",
        "folder": "no JPEG or PNG",
        "missing.mp4": "no such file",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*({cause})"):
            Video(tmp_path / name)


def test_a_folder_is_read_in_natural_order_without_strays(tmp_path):
    for name, number in {"shot_10.png": 10, "Shot_2.JPG": 2, "shot_1.jpeg": 1}.items():
        Image.fromarray(numbered(number)).save(tmp_path / name)
    for stray in ("notes.txt", ".DS_Store", "._shot_1.jpeg", "Thumbs.db"):
        (tmp_path / stray).write_text("stray")
    video = Video(tmp_path)
    assert video.names == ["shot_1", "Shot_2", "shot_10"]
    assert_exact(video, [1, 2, 10])


def test_images_of_any_mode_and_orientation_become_upright_rgb(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(numbered(5))).save(tmp_path / "0.jpg", exif=exif)
    Image.fromarray(numbered(6)).convert("RGBA").save(tmp_path / "1.png")
    Image.fromarray(np.full((96, 128), 0x8000, np.uint16)).save(tmp_path / "2.png")
    video = Video(tmp_path)
    assert [number_on(video[0]), number_on(video[1])] == [5, 6]
    assert np.array_equal(video[2], np.full((96, 128, 3), 128))


def test_a_bad_frame_is_named_when_the_folder_is_opened(tmp_path):
    folder = save_frames(tmp_path / "frames", FRAMES[:3], ".jpg")
    bad = folder / "00002.jpg"
    bad.write_bytes(bad.read_bytes()[:-200])
    with pytest.raises(InputError, match=r"00002\.jpg: not a readable image"):
        Video(folder)
    Image.new("RGB", (10, 20)).save(bad)
    with pytest.raises(InputError, match=r"00002\.jpg is 10x20"):
        Video(folder)
    bad.rename(folder / "00001.png")
    with pytest.raises(InputError, match="2 frames are named 00001"):
        Video(folder)


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv", "clip.h264", "folder"])
@pytest.mark.parametrize(("limit", "value"), [("MAX_FRAMES", 6), ("MAX_SIDE", 128)])
def test_the_limits(tmp_path, monkeypatch, name, limit, value):
    path = (encode if "." in name else save_frames)(tmp_path / name, map(numbered, range(6)))
    monkeypatch.setattr(f"rcot.video.decoding.{limit}", value)
    assert number_on(Video(path)[5]) == 5
    monkeypatch.setattr(f"rcot.video.decoding.{limit}", value - 1)
    with pytest.raises(InputError, match=f"{name}.* {value - 1}"):
        Video(path)


def test_a_long_recording_of_few_frames_is_within_the_limit(tmp_path, monkeypatch):
    path = encode(tmp_path / "screen.mkv", map(numbered, range(4)), times=[0, 1, 2, 900])
    monkeypatch.setattr("rcot.video.decoding.MAX_FRAMES", 10)
    assert list(map(number_on, Video(path))) == [0, 1, 2, 3]
