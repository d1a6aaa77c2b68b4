"""From pixels to tracks that each follow one object."""

import tracemalloc

import numpy as np
import pytest
from clips import save_frames
from scipy import ndimage
from skimage import data

import rcot
from rcot.policy.detr import Found
from rcot.policy.tracks.survey import looked_at, survey, track_of

RED, BLUE = (255, 0, 0), (0, 0, 255)
GROUND = np.tile(data.gravel()[:240, :, None], (1, 3, 3)) // 2 + 60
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


@pytest.mark.slow
def test_memory_is_level_with_length(tmp_path):
    peaks = []
    for length in (30, 300):
        frames = shot(length, lambda f: (RED, 100 + f % 2, 100))
        video = rcot.Video(save_frames(tmp_path / str(length), frames))
        tracemalloc.start()
        survey(video, looked_at(video), dogs)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]
