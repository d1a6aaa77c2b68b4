"""From pixels to tracks that each follow one object."""

import tracemalloc
from unittest.mock import Mock

import numpy as np
import pytest
from clips import save_frames
from scipy import ndimage
from skimage import data

import rcot
from rcot.policy.detr import Found
from rcot.policy.tracks.merging import without_doubles
from rcot.policy.tracks.sights import sights
from rcot.policy.tracks.survey import looked_at, survey, track_of

RED, BLUE = (255, 0, 0), (0, 0, 255)
GROUND = np.tile(data.gravel()[:240, :, None], (1, 3, 3)) // 2 + 60
MEADOW = (data.grass()[:240, :, None] * [0.4, 0.9, 0.2]).astype(np.uint8)
SIZE = (400, 240)


def dogs(pixels):
    """Every patch of pure red or blue is a dog."""
    found = []
    for colour in (RED, BLUE):
        patches, _ = ndimage.label((pixels == colour).all(axis=2))
        for y, x in ndimage.find_objects(patches):
            found.append(Found(rcot.Box(x.start, y.start, x.stop, y.stop), 1.0, {"dog": 1.0}))
    return found


def shot(length, *actors, pan=0, side=40, ground=GROUND):
    """Each actor gives its colour and corner on a frame, or None."""
    frames = []
    for frame in range(length):
        frames.append(ground[:, pan * frame :][:, :400].copy())
        for colour, x, y in filter(None, (each(frame) for each in actors)):
            frames[-1][y : y + side, max(x, 0) : max(x + side, 0)] = colour
    return frames


@pytest.fixture
def surveyed(tmp_path):
    def run(frames, detect=dogs):
        video = rcot.Video(save_frames(tmp_path / "frames", frames))
        return survey(video, range(len(video)), detect)

    return run


def test_identity_holds_through_a_crossing(surveyed):
    scene = surveyed(
        shot(20, lambda f: (RED, 20 + 16 * f, 100), lambda f: (BLUE, 330 - 16 * f, 104))
    )
    assert sorted((t.box(0).x0, t.box(19).x0) for t in scene.tracks) == [(20, 324), (330, 26)]


def test_a_hidden_object_is_one_track(surveyed):
    (track,) = surveyed(shot(20, lambda f: None if 7 < f < 13 else (RED, 20 + 16 * f, 100))).tracks
    assert track.box(10).x0 == 180 and track.confidence[10] == 0


def test_a_fast_pan_is_taken_out(surveyed):
    actors = lambda f: (RED, 350 - 50 * f, 40), lambda f: (BLUE, 180, 150)
    scene = surveyed(shot(7, *actors, pan=50))
    parked, followed = sorted(track.path[-1, 0] for track in scene.tracks)
    assert abs(parked) < 0.2 and followed > 5
    assert scene.cuts == ()


def test_a_crowd_of_any_size_is_tracked(surveyed):
    def dog(n):
        return lambda f: (RED, 5 + 38 * (n % 10), 5 + 32 * (n // 10))

    scene = surveyed(shot(4, *map(dog, range(60)), side=20))
    assert [len(track) for track in scene.tracks] == [4] * 60


def test_given_boxes_make_a_track_with_the_camera_taken_out(surveyed):
    scene = surveyed(shot(5, pan=30))
    boxes = {time: rcot.Box(300 - 30 * time, 50, 340 - 30 * time, 90) for time in (1, 2, 4)}
    post = track_of(boxes, "post", scene, SIZE)
    assert (post.first, post.last, post.label, post.kinds) == (1, 4, "post", {"thing": 1})
    assert list(post.confidence) == [1, 1, 0, 1]
    assert np.abs(post.path).max() < 0.1
    with pytest.raises(rcot.InputError, match="'post' needs boxes on looks from 0 to 4"):
        track_of({5: boxes[1]}, "post", scene, SIZE)


def test_after_a_cut_an_object_is_known_by_its_look_and_not_by_its_place(surveyed):
    before = shot(5, lambda f: (RED, 50 + 4 * f, 100), lambda f: (BLUE, 300, 100))
    after = shot(5, lambda f: (RED, 300 + 4 * f, 100), lambda f: (BLUE, 66, 100), ground=MEADOW)
    scene = surveyed(before + after)
    assert scene.cuts == (5,)
    red, blue = sorted(scene.tracks, key=lambda track: track.box(0).x0)
    assert (red.box(9).x0, blue.box(9).x0) == (316, 66)
    assert red.path[-1, 0] == pytest.approx(32 / 40, abs=0.1)
    assert np.abs(blue.path).max() < 0.1


def test_another_object_in_the_same_place_after_a_cut_is_another_track(surveyed):
    before = shot(4, lambda f: (RED, 50, 100))
    scene = surveyed(before + shot(4, lambda f: (BLUE, 50, 100), ground=MEADOW))
    assert sorted((track.first, track.last) for track in scene.tracks) == [(0, 3), (4, 7)]


def test_a_flash_is_no_cut(surveyed):
    frames = shot(4, pan=5)
    frames[2] += 60
    assert surveyed(frames).cuts == ()


def test_an_object_that_returns_after_a_long_absence_is_one_track(surveyed):
    def red(frame):
        return None if 4 <= frame < 32 else (RED, 20 if frame < 4 else 340, 100)

    def blue(frame):
        return (BLUE, 20, 100) if frame >= 32 else None

    scene = surveyed(shot(36, red, blue))
    returned, new = sorted(scene.tracks, key=lambda track: track.first)
    assert (returned.box(0).x0, returned.box(35).x0, returned.confidence.sum()) == (20, 340, 8)
    assert new.first == 32


def test_tracklets_that_take_turns_on_one_object_are_merged_but_two_seen_together_are_not():
    (pixels,) = shot(1, lambda f: (RED, 20, 60), side=90)

    def tracklet(times, width, label="dog"):
        found = Found(rcot.Box(20, 60, 20 + width, 150), 1.0, {label: 1.0})
        return [sights(time, pixels, [found])[0] for time in times]

    whole = tracklet([0, 1, 2, 6, 7, 8], 90)
    (merged,) = without_doubles([tracklet([3, 4, 5], 50), whole])
    assert [sight.box[2] for sight in merged] == [110] * 3 + [70] * 3 + [110] * 3
    assert len(without_doubles([tracklet(range(5), 50), whole])) == 2
    assert len(without_doubles([tracklet([3, 4, 5], 50, "person"), whole])) == 2


def test_only_frames_that_have_changed_are_given_to_the_detector(surveyed):
    frames = shot(12, lambda f: (RED, 100 + 3 * (f >= 8), 100), side=12)
    noise = np.random.default_rng(0).integers(0, 6, (12, 240, 400, 1), np.uint8)
    frames = [
        np.where(frame[..., 1:2], frame + n, frame) for frame, n in zip(frames, noise, strict=True)
    ]
    detect = Mock(wraps=dogs)
    (track,) = surveyed(frames, detect).tracks
    assert detect.call_count == 2
    assert list(track.boxes[:, 0]) == [100] * 8 + [103] * 4


@pytest.mark.slow
def test_memory_is_level_with_length(tmp_path):
    peaks = []
    for length in (30, 200):
        frames = shot(length, lambda f: (RED, 100 + 3 * (f % 3), 100))
        video = rcot.Video(save_frames(tmp_path / str(length), frames))
        tracemalloc.start()
        survey(video, looked_at(video), dogs)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]
