"""Which pictures a video gives, which of them are damaged, and what tells it from another."""

import shutil
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from clips import encode, number_on, numbered, save_frames, spoil
from PIL import Image

from rcot import InputError, Masks, Video
from rcot.video import Played
from rcot.video.identity import identity_of
from rcot.video.overlay import write_overlay

FRAMES = [numbered(i) for i in range(70)]
B_FRAMES = {"x264_params": "keyint=16:bframes=3:b-adapt=0:scenecut=0:slices=1"}
OPEN_GOP = {"x264_params": B_FRAMES["x264_params"] + ":open-gop=1"}


@pytest.fixture(params=["short", "long"])
def any_length(request, monkeypatch):
    if request.param == "long":
        monkeypatch.setattr("rcot.video.decoding.LONG", 20)
        monkeypatch.setattr("rcot.video.decoding.SAMPLE", 8)


def changed(video, sound):
    assert len(video) == len(sound)
    return {n for n in range(len(video)) if not np.array_equal(video[n], sound[n])}


def test_damage_lasts_until_the_next_keyframe(tmp_path, any_length):
    path = encode(tmp_path / "a.mp4", FRAMES, g="16", bf="0", sc_threshold="0")
    spoil(path, 40)
    assert Video(path).damaged == tuple(range(40, 48))
    assert Video(path, start="44f").damaged == Video(path)[44:].damaged == (0, 1, 2, 3)
    assert Video(path)[48:].damaged == Video(path, end="40f").damaged == ()
    assert Video(path).notes == [f"{path}: some frames are damaged (40-47)"]


@pytest.mark.parametrize("options", [B_FRAMES, OPEN_GOP], ids=["closed", "open"])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("packet", [0, 3, 25, 28, 32])
def test_every_frame_that_is_not_listed_is_the_recorded_one(
    tmp_path, any_length, options, name, packet
):
    path = encode(tmp_path / name, FRAMES, **options)
    assert Video(path).damaged == ()
    sound = list(Video(path))
    spoil(path, packet)
    video = Video(path)
    listed = set(video.damaged)
    assert changed(video, sound) <= listed
    assert 0 < len(listed) <= 36


@pytest.mark.parametrize("name", ["a.mp4", "a.h264", "a.avi"])
def test_a_frame_that_the_decoder_patches_is_listed(tmp_path, any_length, name):
    noise = np.random.default_rng(0).integers(0, 255, (40, 48, 64, 3), np.uint8)
    path = encode(tmp_path / name, noise, **B_FRAMES)
    sound = list(Video(path))
    spoil(path, 17, middle=True)
    video = Video(path)
    listed = set(video.damaged)
    assert set() < changed(video, sound) <= listed <= set(range(16, 32))


def test_pixels_that_are_not_square(tmp_path):
    for degrees, aspect in ((0, Fraction(2)), (90, Fraction(1, 2))):
        turn = {"degrees": degrees}
        video = Video(encode(tmp_path / "a.mp4", FRAMES[:2], turn=turn, aspect="2/1"))
        assert video.pixel_aspect == video[:1].pixel_aspect == aspect and not video.notes
        assert video.as_displayed(video[0]).shape == (video.height, video.width * aspect, 3)
        write_overlay(tmp_path / "overlay.mp4", video, Masks(video))
        with av.open(str(tmp_path / "overlay.mp4")) as file:
            assert file.streams.video[0].sample_aspect_ratio == aspect


@pytest.mark.parametrize(
    ("name", "widths", "default", "shown"),
    [
        ("a.mkv", (64, 128), 1, 128),
        ("a.mp4", (64, 128), 1, 128),
        ("a.mkv", (128, 64), 1, 64),
        ("a.ts", (64, 128), None, 128),
    ],
)
def test_the_stream_that_a_player_shows_is_read(tmp_path, name, widths, default, shown):
    with av.open(str(tmp_path / name), "w") as file:
        streams = [file.add_stream("libx264", 30, width=width, height=48) for width in widths]
        if default is not None:
            streams[default].disposition = av.stream.Disposition.default
        for stream in streams:
            for number in range(6):
                frame = av.VideoFrame.from_ndarray(numbered(number, stream.width, 48))
                file.mux(stream.encode(frame))
            file.mux(stream.encode())
    video = Video(tmp_path / name)
    assert video.width == shown
    assert [number_on(video[n]) for n in (5, 0, 3)] == [5, 0, 3]


def sensor_frames(bits, channels=()):
    """A dark frame, then one that is half as bright as the sensor goes, with a white corner."""
    frames = np.full((2, 16, 24, *channels), 2**bits // 2, np.uint16)
    frames[0] = 2**bits // 16
    frames[1, 0, 0] = 2**bits - 1
    return frames


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [(), (3,)], ids=["grey", "colour"])
def test_a_sensors_bits_in_16_bit_images(tmp_path, bits, suffix, channels):
    for number, frame in enumerate(sensor_frames(bits, channels)):
        cv2.imwrite(str(tmp_path / f"{number}{suffix}"), frame)
    video = Video(tmp_path)
    assert [video[0][5, 5, 0], video[1][5, 5, 1], video[1][0, 0, 2]] == [16, 128, 255]
    assert Video(tmp_path, names=[0])[0].max() == 16


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_a_16_bit_image_is_upright(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(sensor_frames(12)[1])).save(tmp_path / f"0{suffix}", exif=exif)
    frame = Video(tmp_path)[0]
    assert frame.shape == (16, 24, 3) and frame[0, 0, 0] == 255


def test_a_sensors_bits_in_a_16_bit_video(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as file:
        stream = file.add_stream("ffv1", 30, width=24, height=16, pix_fmt="gray16le")
        for frame in sensor_frames(12):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray16le")))
        file.mux(stream.encode())
    video = Video(tmp_path / "a.mkv")
    assert [video[0][5, 5, 0], video[1][5, 5, 1], video[1][0, 0, 2]] == [16, 128, 255]


@pytest.mark.parametrize("name", ["clip.mp4", "clip"])
def test_identity_follows_the_content(tmp_path, name):
    write = encode if "." in name else save_frames
    path = write(tmp_path / name, FRAMES[:6])
    video = Video(path)
    before = video.identity
    assert before == video[:].identity == identity_of(path)
    assert video[2:5].identity == Video(path, start="2f", end="5f").identity
    assert len({before, video[2:5].identity, video[1:4].identity}) == 3
    moved = shutil.move(path, tmp_path / f"moved-{name}")
    assert Video(moved).identity == before
    assert Video(write(path, [*FRAMES[:5], FRAMES[9]])).identity != before


def test_identity_of_frames_in_memory():
    first, second = np.stack(FRAMES[:2]), np.stack(FRAMES[1:3])
    assert Played(first).identity == Played(first.copy()).identity != Played(second).identity


def test_a_number_that_two_frames_have_is_refused(tmp_path):
    for name in ("01", "001"):
        Image.fromarray(FRAMES[0]).save(tmp_path / f"{name}.png")
    with pytest.raises(InputError, match="frame 1 could be 001 or 01"):
        Video(tmp_path, names=[1])
