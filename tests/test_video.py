import importlib.util
import random

import av
import numpy as np
import pytest
from clips import encode, number_on, numbered, save_frames
from PIL import Image

from rcot import InputError, Video
from rcot.data.prepare import prepare_videos
from rcot.policy import Episode
from rcot.policy.prompts import timed_frames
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


@pytest.mark.parametrize("name", FILES)
def test_a_long_file_is_right_though_only_its_start_is_decoded(tmp_path, name, monkeypatch):
    monkeypatch.setattr("rcot.video.decoding.LONG", 20)
    monkeypatch.setattr("rcot.video.decoding.SAMPLE", 8)
    assert_exact(Video(encode(tmp_path / name, FRAMES, **FILES[name])), range(COUNT))


def test_a_part_of_a_long_file_decodes_little_else(tmp_path, monkeypatch):
    path, decoded = (
        encode(tmp_path / "a.mp4", (numbered(i, 32, 16) for i in range(3000)), **B_FRAMES),
        [],
    )
    decode = PyAVReader._decode
    monkeypatch.setattr(
        PyAVReader, "_decode", lambda self: (decoded.append(f) or f for f in decode(self))
    )
    part = Video(path, start="1:20", end=81)
    assert_exact(part, [index % 256 for index in range(2400, 2430)])
    assert len(decoded) < 150 and part.info.names[0] == "02400"


def test_parts(video):
    assert_exact(video[4:10][1::2], [5, 7, 9])
    assert_exact(Video(video.path, names=range(2, 6)), [2, 3, 4, 5])
    assert_exact(Video(video.path, start="20f", end="9:59"), [20, 21, 22, 23])
    assert video[4:10].time(3) == pytest.approx(0.1) and not video[:].info.names
    for given in ({"start": 5}, {"start": "3f", "end": "3f"}, {"start": -1}, {"end": "soon"}):
        with pytest.raises(InputError, match=r"none from|is not seconds"):
            Video(video.path, **given)


@pytest.mark.parametrize("long", [1500, 20])
@pytest.mark.parametrize("lost", [40, 48], ids=["between", "keyframe"])
def test_a_damaged_frame_keeps_its_place(tmp_path, monkeypatch, long, lost):
    monkeypatch.setattr("rcot.video.decoding.LONG", long)
    monkeypatch.setattr("rcot.video.decoding.SAMPLE", 8)
    path = encode(tmp_path / "camera.mp4", FRAMES, g="16", bf="0", sc_threshold="0")
    with av.open(str(path)) as file, path.open("r+b") as data:
        data.seek([packet.pos for packet in file.demux(video=0)][lost])
        data.write(b"\x7f\xff\xff\xff")
    video = Video(path)
    assert len(video) == COUNT and np.array_equal(video[lost], video[lost - 1])
    assert [number_on(video[frame]) for frame in (66, lost - 1, 3)] == [66, lost - 1, 3]
    assert "some frames are damaged" in video.notes[0]


def test_uneven_times_reach_the_model_and_a_copy(tmp_path):
    (tmp_path / "in").mkdir()
    video = Video(encode(tmp_path / "in/screen.mp4", FRAMES[:5], times=[0, 1, 2, 150, 300]))
    prepare_videos(tmp_path / "in", tmp_path / "out")
    for each in (video, Video(tmp_path / "out/screen.mp4.mp4")):
        told = timed_frames(Episode(each, "", (2, 3, 4)))[::2]
        assert told == ["At 0.1 s:", "At 5.0 s:", "At 10.0 s:"]
    assert Video(video.path, start=4).names == ["00003", "00004"]


@pytest.mark.parametrize(("transfer", "white"), [("smpte2084", 0.58), ("arib-std-b67", 0.75)])
def test_hdr_is_tone_mapped(tmp_path, transfer, white):
    """Reference white has these signal levels (ITU-R BT.2408), and is near white on a screen."""
    frame = np.zeros((96, 128, 3), np.uint8)
    frame[:48], frame[48:, :64] = round(255 * white), 255
    tags = f"transfer={transfer}:colorprim=bt2020"
    shown = Video(encode(tmp_path / "hdr.mp4", [frame], pix_fmt="yuv420p10le", x264_params=tags))[0]
    assert (
        230 < shown[9, 9].min() <= shown[9, 9].max() < shown[80, 9].min()
        and shown[80, 99].max() < 5
    )


@pytest.mark.parametrize(
    "names", [["0.0", "0.25", "0.5", "1.0", "10.0"], ["t1.1", "t1.2", "t1.10", "t1.11"]]
)
@pytest.mark.parametrize("suffix", [".bmp", ".tif", ".webp"])
def test_frames_in_other_formats_and_with_decimal_names(tmp_path, names, suffix):
    for number, name in enumerate(names):
        Image.fromarray(numbered(number)).save(tmp_path / f"{name}{suffix}")
    Image.new("RGB", (9, 9)).save(tmp_path / "thumbnail.png")
    assert_exact(video := Video(tmp_path), range(len(names)))
    assert video.time(2) == (0.5 if names[0] == "0.0" else 2 / 24)
