import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import torch
from clips import encode, numbered, save_frames
from PIL import Image
from skimage import data
from transformers import Sam2VideoModel, Sam2VideoProcessor

import rcot
from rcot.runtime.options import Quality, RunOptions
from rcot.tracking.bank import Bank, Seen, View
from rcot.tracking.distractors import DistractorGuard
from rcot.tracking.flow import between
from rcot.tracking.quick import Network, QuickTracker
from rcot.tracking.sam2 import Sam2Tracker
from rcot.tracking.search_window import Patch, Window
from rcot.video import Played


def disc(x, y, radius=22, size=(160, 240)):
    rows, columns = np.ogrid[: size[0], : size[1]]
    return (columns - x) ** 2 + (rows - y) ** 2 <= radius**2


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def test_exact_equals_stock_sam2_though_it_forgets_old_frames(tmp_path, tiny_sam2):
    frames = np.random.default_rng(0).integers(0, 255, (60, 48, 64, 3), np.uint8)
    box, point, keyframe = [8, 6, 40, 30], [20, 15], 25
    model = Sam2VideoModel.from_pretrained(tiny_sam2)
    processor = Sam2VideoProcessor.from_pretrained(tiny_sam2)
    session = processor.init_video_session(video=frames)
    processor.add_inputs_to_inference_session(
        session, keyframe, [1], [[[point]]], [[[1]]], input_boxes=[[box]]
    )
    stock = {}
    for reverse in (False, True):
        for output in model.propagate_in_video_iterator(session, keyframe, reverse=reverse):
            (mask,) = processor.post_process_masks([output.pred_masks], [[48, 64]])
            stock[output.frame_idx] = mask[0, 0].numpy()

    prompts = {keyframe: [rcot.Target(rcot.Box(*box), point)]}
    folder = save_frames(tmp_path / "frames", frames)
    ours = rcot.track(folder, prompts=prompts, quality="exact", tracker=tiny_sam2)
    assert 0.02 < np.mean(list(stock.values())) < 0.98
    assert np.array_equal(list(ours), [stock[i] for i in range(60)])


def test_exact_doubts_a_mask_after_a_cut(tmp_path, tiny_sam2, monkeypatch):
    monkeypatch.setattr("rcot.tracking.distractors.SURE", np.inf)  # the tiny model is always sure
    frames = np.random.default_rng(0).integers(0, 120, (4, 48, 64, 3), np.uint8)
    frames[2:] += 130
    video = rcot.Video(save_frames(tmp_path / "frames", frames))
    stock = Sam2Tracker(tiny_sam2, guard=False)
    box = rcot.Box(8, 6, 40, 30)
    assert stock.track(video, {0: {1: rcot.Target(box)}}).visible() == ((0, 3),)
    masks = rcot.track(video, keyframe=0, boxes=[box], quality="exact", tracker=tiny_sam2)
    assert masks.visible() == ((0, 1),)


BOX = rcot.Target(rcot.Box(16, 12, 80, 60))


@pytest.mark.parametrize(
    "prompts",
    [
        {18: {1: BOX}},
        {2: {1: rcot.Target(point=(40, 30))}, 9: {1: rcot.Target(BOX.box, (40, 30))}},
        {3: {1: disc(50, 50, 30, (128, 128)), 2: disc(100, 100, 20, (128, 128))}},
    ],
    ids=["box", "points", "masks"],
)
def test_with_stock_settings_the_quick_tracker_is_stock_sam2(tiny_sam2, prompts):
    """To rounding: transformers keeps memories in bf16."""
    video = Played(np.random.default_rng(0).integers(0, 255, (24, 128, 128, 3), np.uint8))
    quick = QuickTracker(tiny_sam2, "draft", Quality(128, 7, cubic=False, guard=False)).track(
        video, prompts
    )
    stock = Sam2Tracker(tiny_sam2, guard=False).track(video, prompts)
    assert 0.02 < np.mean(np.array(list(stock)) > 0) < 0.98
    tracked = [frame for frame in range(24) if frame not in prompts]
    assert max(np.mean(quick[frame] != stock[frame]) for frame in tracked) < 0.002


def test_sam2_does_not_look_while_nothing_changes_near_its_object(tiny_sam2, monkeypatch):
    frames = np.tile(data.coffee()[:, :400], (12, 1, 1, 1))
    frames[::2, 380:, 380:] = 0  # far from it
    frames[7:, 40:50, 40:50] = 255
    looked = []

    def look(_, frame, view, step):
        looked.append(frame)
        return Seen(Patch(view.window, np.where(inside[view.window.pixels], 1.0, -1.0)), 9.0)

    monkeypatch.setattr(Bank, "look", look)
    inside = disc(60, 60, 30, (400, 400))
    masks = QuickTracker(tiny_sam2, "balanced").track(Played(frames), {0: {1: inside}})
    assert looked == [7] and np.array_equal(list(masks), [inside] * 12)


def test_a_view_is_cut_to_whole_cells_around_what_is_wanted():
    places = np.arange(24 * 24).reshape(24, 24)
    fine, finest = (places.repeat(scale, 0).repeat(scale, 1) for scale in (2, 4))
    view = View(Window(100, 50, 480, 240), places, fine, finest, places)
    assert view.near(view.window).window == view.window
    near = view.near(Window(400, 40, 200, 60))
    assert near.window == Window(340, 50, 240, 80) and near.size == (192, 128)
    assert np.array_equal(near.places, places[:8, 12:])
    assert np.array_equal(near.finest[::4, ::4], near.features)


@pytest.mark.parametrize("quality", ["exact", "draft"])
def test_queries_on_one_video_encode_each_frame_once(video, tiny_sam2, quality, monkeypatch):
    encoded, encode_ = [], Sam2VideoModel.get_image_features
    monkeypatch.setattr(
        Sam2VideoModel, "get_image_features", lambda *a, **k: encoded.append(1) or encode_(*a, **k)
    )

    def two():
        options = {"boxes": [(8, 6, 60, 50)], "quality": quality, "tracker": tiny_sam2}
        return [list(rcot.track(video, keyframe=frame, **options)) for frame in (3, 20)]

    with rcot.encode_once(video):
        shared = two()
    assert len(encoded) == len(video)
    assert np.array_equal(shared, two()) and len(encoded) >= 3 * len(video)
    assert not np.array_equal(*shared)


@pytest.mark.weights
@pytest.mark.parametrize("quality", ["fast", "balanced"])
@pytest.mark.parametrize(
    ("radius", "speed", "wall"),
    [(7, 6, 0), (18, 60, 0), (16, 25, 110)],
    ids=["small", "quick", "hidden"],
)
def test_hard_targets_survive(tmp_path, quality, radius, speed, wall):
    truth = np.array([disc(60 + speed * t, 200, radius, (360, 640)) for t in range(9)])
    frames = np.tile(
        np.asarray(Image.fromarray(data.grass()).convert("RGB").resize((640, 360))), (9, 1, 1, 1)
    )
    frames[truth] = (220, 30, 30)
    frames[:, :, 105 : 105 + wall], truth[:, :, 105 : 105 + wall] = (40, 60, 140), False
    box = (60 - radius, 200 - radius, 61 + radius, 201 + radius)
    masks = rcot.track(
        save_frames(tmp_path / "frames", frames), keyframe=0, boxes=[box], quality=quality
    )
    assert truth[4].any() != bool(wall) and iou(masks[8] > 0, truth[8]) > 0.7


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_level_from_100_to_1000_frames(tmp_path, tiny_sam2, server):
    from scripted import ACCEPT, BOX, SCAN

    # VmHWM, because a child's ru_maxrss starts at its parent's.
    script = (
        "import sys, rcot.cli; assert rcot.cli.main(sys.argv[1:]) == 0;"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    peaks = []
    for count in (100, 1000):
        clip = encode(tmp_path / f"{count}.mp4", (numbered(i, 320, 240) for i in range(count)))
        server.replies = [SCAN, ACCEPT, BOX]
        out = tmp_path / str(count)
        arguments = [clip, "bar", "--out", out, "--policy", server.url, "--tracker", tiny_sam2]
        arguments += ["--quality", "exact"]  # The benchmark measures the default
        output = subprocess.check_output([sys.executable, "-c", script, "segment", *arguments])
        assert len(list((out / "masks").iterdir())) == count
        peaks.append(int(output.split()[-1]))
    print("peak kB:", peaks)
    assert peaks[1] < 1.1 * peaks[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "either keyframe and boxes"),
        ({"keyframe": 0, "boxes": [], "prompts": {}}, "either keyframe and boxes"),
        ({"keyframe": 24, "boxes": [(0, 0, 9, 9)]}, "no frame 24"),
        ({"keyframe": 0, "boxes": (0, 0, 9, 9)}, "neither"),
        ({"keyframe": 0, "boxes": [(0, 0, 9)]}, "neither"),
        ({"keyframe": 0, "boxes": [(0, 0, float("nan"), 9)]}, "neither"),
        ({"keyframe": 0, "boxes": [(200, 0, 300, 9)]}, "outside"),
        ({"keyframe": 0, "boxes": [rcot.Target()]}, "a box or a point"),
        ({"keyframe": 0, "boxes": [(0, 0, 9, 9)] * 255}, "at most 254"),
        ({"keyframe": 0, "boxes": [(0, 0, 9, 9)], "quality": "best"}, "unknown quality"),
    ],
)
def test_bad_prompts(video, arguments, cause):
    with pytest.raises(rcot.InputError, match=cause):
        rcot.track(video, **arguments)


def test_a_point_outside_its_box_stays_in_view(video, tiny_sam2, monkeypatch):
    seen = {}
    run = Network.__call__
    monkeypatch.setattr(Network, "__call__", lambda s, n, *a: seen.update({n: a}) or run(s, n, *a))
    target = rcot.Target(rcot.Box(100, 70, 110, 80), (2, 2))
    rcot.track(video, keyframe=0, boxes=[target], quality="fast", tracker=tiny_sam2)
    assert seen["FromPoints"][0].shape == (3, 2) and seen["FromPoints"][0].min() >= 0


def test_windows_stay_inside_the_frame_and_shrink_slowly():
    whole = Window(0, 0, 1000, 500)
    corner = whole.around([rcot.Box(980, 480, 1000, 500)], 2)
    assert corner == Window(600, 100, 400, 400)
    assert whole.around([rcot.Box(490, 240, 510, 260)], 2, previous=whole) == Window(
        15, 0, 970, 500
    )
    assert whole.around([rcot.Box(490, 150, 510, 330)], 2) == Window(388, 40, 223, 400)
    assert not corner.clips(rcot.Box(980, 480, 1000, 500), whole)
    assert corner.clips(rcot.Box(600, 200, 700, 250), whole)


def test_flow_fills_a_gap_unless_the_target_is_hidden_or_thin():
    photo, window = data.astronaut(), Window(20, 10, 200, 140)
    frames = [photo[100 - 3 * t : 260 - 3 * t, 100 - 5 * t : 340 - 5 * t] for t in range(3)]
    first, middle, last = (disc(120 + 5 * t, 80 + 3 * t, 40).astype(np.uint8) for t in range(3))
    (filled,), agreement = between(frames, first, last, window)
    assert iou(filled.mask(Window(0, 0, 240, 160)), middle) > 0.97 and agreement > 0.95
    assert between([frames[0], 255 - frames[1], frames[2]], first, last, window)[1] == 0
    rings = (mask & ~disc(x, y, 37) for mask, x, y in [(first, 120, 80), (last, 128, 86)])
    assert between(frames, *rings, window)[1] < 0.7


@pytest.mark.weights
def test_sam2_looks_less_often_at_a_slow_pan_but_not_past_a_flash(tmp_path, monkeypatch):
    photo = np.asarray(Image.fromarray(data.coffee()).resize((450, 300)))
    frames, looked = [np.roll(photo, 2 * t, axis=1) for t in range(14)], set()
    frames[8] = np.full_like(photo, 255)
    look = Bank.look
    monkeypatch.setattr(Bank, "look", lambda s, f, *a: looked.add(f) or look(s, f, *a))
    folder = save_frames(tmp_path / "frames", frames)
    masks = rcot.track(folder, keyframe=0, boxes=[(128, 12, 310, 232)], quality="balanced")
    assert masks.visible() == ((0, 7), (9, 13)) and 8 in looked and len(looked) < 13
    assert min(iou(masks[t] > 0, np.roll(masks[0], 2 * t, axis=1) > 0) for t in range(8)) > 0.93


@pytest.mark.weights
def test_objects_share_an_encoding_and_each_has_its_own_pace(monkeypatch):
    frames = np.tile(data.grass()[:240, :480, None], (10, 1, 1, 3))
    truth = np.zeros((10, 240, 480), np.uint8)
    for t in range(10):
        truth[t][disc(90 + t, 120, 45, (240, 480))] = 1
        truth[t][disc(380, 120, 25 + 15 * (t % 2), (240, 480))] = 2  # flow cannot explain this
    frames[truth == 1], frames[truth == 2] = (220, 30, 30), (30, 30, 220)
    looks, encodings = [], []
    look, encode_ = Bank.look, View.of
    monkeypatch.setattr(Bank, "look", lambda s, *a: looks.append(s) or look(s, *a))
    monkeypatch.setattr(View, "of", lambda *a: encodings.append(1) or encode_(*a))
    tracker = QuickTracker(RunOptions.tracker, "balanced")
    tracker.prepare()  # which may track, to convert a part
    looks.clear(), encodings.clear()

    boxes = [rcot.Box(45, 75, 136, 166), rcot.Box(355, 95, 406, 146)]
    masks = tracker.track(Played(frames), {0: dict(enumerate(map(rcot.Target, boxes), 1))})
    assert min(iou(masks[t] == n, truth[t] == n) for t in range(10) for n in (1, 2)) > 0.85
    still, changing = Counter(looks).values()
    assert still <= 5 and changing >= 9 and len(encodings) <= 2 + changing


@pytest.fixture(scope="module")
def crossing(tmp_path_factory):
    """Nine frames in which a red and a blue disc swap sides."""
    truth = np.zeros((9, 160, 240), np.uint8)
    for t in range(9):
        truth[t][disc(40 + 20 * t, 50)], truth[t][disc(200 - 20 * t, 110)] = 1, 2
    colours = np.array([(235, 235, 235), (220, 30, 30), (30, 30, 220)], np.uint8)
    return save_frames(tmp_path_factory.mktemp("discs") / "frames", colours[truth]), truth


@pytest.mark.weights
@pytest.mark.parametrize("quality", ["fast", "balanced"])
def test_tracking_runs_outwards_from_the_keyframe(crossing, quality):
    folder, truth = crossing
    masks = rcot.track(
        folder, keyframe=6, boxes=torch.tensor([[138, 28, 183, 73]]), quality=quality
    )
    assert min(iou(masks[t] == 1, truth[t] == 1) for t in range(9)) > 0.85


@pytest.mark.weights
def test_boxes_and_points_on_several_frames(crossing):
    folder, truth = crossing
    prompts = {7: [(158, 28, 203, 73), (60, 110)], 2: [None, (138, 88, 183, 133)]}
    masks = rcot.track(folder, prompts=prompts, quality="fast")
    assert min(iou(masks[t] == n, truth[t] == n) for t in range(9) for n in (1, 2)) > 0.8


@pytest.mark.weights
def test_a_target_that_pops_in_late_has_no_masks_before(tmp_path):
    frames = np.full((6, 240, 320, 3), 230, np.uint8)
    frames[:, 30:90, 115:175] = (30, 30, 220)
    frames[3:, disc(205, 160, 30, (240, 320))] = (220, 30, 30)
    folder = save_frames(tmp_path / "frames", frames)
    masks = rcot.track(folder, keyframe=5, boxes=[(175, 130, 236, 191)], quality="balanced")
    assert masks.visible() == ((3, 5),)


def test_only_a_sure_mask_or_a_like_one_may_jump():
    grey, mask = np.full((160, 240, 3), 90, np.uint8), disc(40, 50).astype(np.uint8)
    near, far, twin = (
        disc(*centre).astype(np.uint8) for centre in [(85, 50), (175, 115), (190, 30)]
    )
    grey[mask | twin > 0] = (220, 30, 30)
    doubt = DistractorGuard(grey, mask, [1])
    assert not doubt.advance(grey)
    cases = [(near, 1), (far, 1), (far, 7), (twin, 1)]
    assert [doubt.rejects(1, *case) for case in cases] == [0, 1, 0, 0]
    assert doubt.advance(255 - grey)
    assert [doubt.rejects(1, near, score) for score in (1, 6, 1)] == [1, 0, 0]


@pytest.mark.weights
@pytest.mark.parametrize("quality", ["fast", "balanced"])
def test_a_cut_does_not_hand_the_mask_to_something_else(tmp_path, quality):
    cup, astronaut = (
        np.asarray(Image.fromarray(photo).resize((300, 200)))
        for photo in (data.coffee(), data.astronaut())
    )
    folder = save_frames(tmp_path / "frames", [cup] * 2 + [astronaut] * 4 + [cup] * 2)
    masks = rcot.track(folder, keyframe=7, boxes=[(85, 8, 207, 155)], quality=quality)
    assert masks.visible() == ((0, 1), (6, 7))
