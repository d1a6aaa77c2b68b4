"""The learned steps, on tracks that are drawn by hand."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from rcot.policy.tracks import steps
from rcot.policy.tracks.network import SHIPPED, load_motion
from rcot.policy.tracks.plan import EVENTS, ORDERS, RANKS, RELATIONS, Step
from rcot.policy.tracks.scene import Scene, Track
from rcot.runtime.errors import InputError

LOOKS = 30
SIZE = (854, 480)
CLOCK = np.linspace(0, 1, LOOKS)
LATE = np.clip((CLOCK - 0.5) * 6, 0, 1)  # goes from 0 to 1 just after the middle


def track(x, y=350, width=50, height=120, pan=0, looks=LOOKS):
    """Its feet are at (x, y). Each is a number or has one for each look."""
    x, y, width, height, pan, _ = np.broadcast_arrays(x, y, width, height, pan, np.ones(looks))
    boxes = np.column_stack([x - width / 2, y - height, x + width / 2, y]).astype(float)
    boxes = np.clip(boxes, 0, np.tile(SIZE, 2))
    seen = np.flatnonzero((boxes[:, 2:] - boxes[:, :2]).min(axis=1) > 5)
    camera = np.column_stack([pan - pan[seen[0]], np.zeros(looks)])[seen]
    ones = np.ones(len(seen))
    return Track(int(seen[0]), boxes[seen], ones, ones, camera, {}, {}, SIZE, looks)


def scene_of(*tracks, cuts=()):
    return Scene(tracks, tuple(range(tracks[0].length)), cuts=cuts)


def hop(when, looks=LOOKS):
    return 60 * np.maximum(1 - ((np.arange(looks) - when) / 3) ** 2, 0)


def event(name, *tracks, cuts=()):
    return steps.event(Step(name), scene_of(*tracks, cuts=cuts), np.ones(len(tracks)))


def nearing(growth):
    scale = np.exp(growth * (CLOCK - 0.5))
    return track(400, 200 + 150 * scale, 50 * scale, 120 * scale)


STANDS = track(700)
EXAMPLES = {
    "moves": track(200 + 200 * CLOCK),
    "moves left": track(400 - 200 * CLOCK),
    "moves right": track(200 + 200 * CLOCK),
    "moves up": track(200, 400 - 200 * CLOCK),
    "moves down": track(200, 200 + 200 * CLOCK),
    "moves closer": nearing(0.7),
    "moves away": nearing(-0.7),
    "enters": track(-150 + 500 * CLOCK),
    "enters left": track(-150 + 500 * CLOCK),
    "exits right": track(500 + 500 * CLOCK),
    "jumps": track(200, 350 - hop(15)),
    "jumps left": track(400 - 100 * LATE, 350 - hop(17)),
    "falls": track(200 + 40 * LATE, 350, 50 + 70 * LATE, 120 - 75 * LATE),
    "lowers": track(200, height=120 - 45 * LATE),
    "rises": track(200, height=75 + 45 * LATE),
    "turns": track(200, width=170 - 110 * LATE),
    "returns": track(200 + 200 * np.sin(np.pi * CLOCK)),
    "stops": track(200 + 400 * np.minimum(CLOCK, 0.5)),
    "starts": track(400 * np.maximum(CLOCK, 0.5)),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_event_is_likely_only_for_the_track_that_shows_it(name):
    does, stands = event(name, EXAMPLES[name], STANDS).probabilities
    assert does > 0.5
    assert stands < 0.15


def test_an_animal_can_jump_with_its_hind_feet_on_the_ground():
    leaps_left = track(600 - 400 * CLOCK, width=100, height=120 + 2 * hop(8))
    fit = event("jumps left", leaps_left, STANDS)
    assert fit.probabilities.round().tolist() == [1, 0]
    assert fit.times[0] == pytest.approx(8, abs=2)
    assert event("jumps right", leaps_left).probabilities[0] < 0.2


def test_a_slight_movement_counts_only_where_nothing_moves_more():
    slight = track(200 + 25 * CLOCK)
    alone = event("moves right", slight, STANDS).probabilities[0]
    outdone = event("moves right", slight, track(300 + 400 * CLOCK)).probabilities[0]
    assert alone > 0.5 > outdone


def test_movement_is_over_the_ground():
    pan = -300 * CLOCK
    followed = track(400, pan=pan)
    passed = track(700 + pan, pan=pan)
    assert event("moves right", followed, passed).probabilities[0] > 0.7
    assert event("still", followed, passed).probabilities.round().tolist() == [0, 1]


def test_a_cut_to_a_closer_view_is_no_approach():
    scale = np.where(np.arange(LOOKS) < 15, 1, 2)
    closer_view = track(400, 200 + 100 * scale, 50 * scale, 120 * scale)
    assert event("moves closer", closer_view, cuts=(15,)).probabilities[0] < 0.15


def test_a_jump_is_found_and_timed_in_a_long_track():
    fit = event("jumps", track(200, 350 - hop(611, 1000), looks=1000), track(700, looks=1000))
    assert fit.probabilities.round().tolist() == [1, 0]
    assert fit.times[0] == pytest.approx(611, abs=4)


WALKS = track(300 + 300 * CLOCK)
PAIRS = {
    "crosses": (WALKS, track(450, 330)),
    "in front of": (WALKS, track(450, 310, 40, 100)),
    "behind": (track(450, 310, 40, 100), WALKS),
    "joins": (WALKS, track(660)),
    "leaves": (WALKS, track(240)),
    "follows": (track(180 + 300 * CLOCK), WALKS),
    "leads": (WALKS, track(180 + 300 * CLOCK)),
    "on": (track(300 + 300 * CLOCK, 310), track(300 + 300 * CLOCK, 350, 130, 80)),
    "left of": (WALKS, STANDS),
    "right of": (STANDS, WALKS),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_relation_holds_one_way_only(name):
    weights = np.ones(2)
    one, other = steps.relation(Step(name), scene_of(*PAIRS[name]), weights, weights).probabilities
    assert one > 0.5 > other


@pytest.mark.parametrize(
    ("name", "best"), [("with", 0), ("nearest to", 0), ("farthest from", 1), ("opposes", 2)]
)
def test_a_relation_is_to_the_partners_alone(name, best):
    scene = scene_of(track(350 + 300 * CLOCK), track(60), track(800 - 400 * CLOCK), WALKS)
    partners = np.array([0, 0, 0, 1.0])
    assert steps.relation(Step(name), scene, 1 - partners, partners).probabilities.argmax() == best


@pytest.mark.parametrize(
    ("name", "moment", "best"),
    [
        ("leftmost", "start", 0),
        ("leftmost", "end", 1),
        ("largest", "", 1),
        ("nearest", "", 1),
        ("farthest", "", 2),
        ("fastest", "", 0),
    ],
)
def test_ranks(name, moment, best):
    scene = scene_of(track(100 + 600 * CLOCK), track(300, 440, 80, 190), track(500, 280, 30, 70))
    fit = steps.rank(Step(name, moment=moment), scene, np.ones(3), 1)
    assert fit.probabilities.round().tolist() == np.eye(3)[best].tolist()


def test_a_rank_counts_rivals_by_their_weights_and_can_pick_two():
    scene = scene_of(track(100), track(400), track(700))
    doubted = steps.rank(Step("leftmost"), scene, np.array([0.25, 1, 1]), 1)
    assert doubted.probabilities == pytest.approx([1, 0.75, 0], abs=0.02)
    two = steps.rank(Step("leftmost"), scene, np.ones(3), 2)
    assert two.probabilities == pytest.approx([1, 1, 0], abs=0.02)


@pytest.mark.parametrize(("name", "best"), [("first", 1), ("second", 2), ("last", 0)])
def test_an_order_goes_by_times_or_else_by_who_is_ahead(name, best):
    jumpers = scene_of(*(track(x, 350 - hop(when)) for x, when in ((200, 23), (400, 6), (600, 14))))
    times = event("jumps", *jumpers.tracks).times
    assert steps.order(Step(name), jumpers, np.ones(3), times, 1).probabilities.argmax() == best
    walkers = scene_of(*(track(x - 300 * CLOCK) for x in (750, 450, 600)))
    assert steps.order(Step(name), walkers, np.ones(3), None, 1).probabilities.argmax() == best


ODD_SCENES = {
    "no track": Scene((), (0, 1)),
    "one look": scene_of(track(200, looks=1), track(400, looks=1)),
    "one track": scene_of(WALKS),
    "never together": scene_of(track(100 - 900 * CLOCK), track(1600 - 900 * CLOCK)),
    "no area": scene_of(replace(WALKS, boxes=np.zeros((LOOKS, 4))), STANDS),
}


@pytest.mark.parametrize("case", ODD_SCENES)
def test_every_step_gives_every_track_a_probability(case):
    scene = ODD_SCENES[case]
    weights = np.ones(len(scene.tracks))
    fits = [steps.event(Step(name), scene, weights) for name in EVENTS]
    fits += [steps.order(Step(name), scene, weights, None, 1) for name in ORDERS]
    for moment in ("", "end"):
        for name in RELATIONS:
            fits.append(steps.relation(Step(name, moment=moment), scene, weights, weights))
        fits += [steps.rank(Step(name, moment=moment), scene, weights, 1) for name in RANKS]
    for probabilities, times in fits:
        assert probabilities.shape == weights.shape
        assert np.all((probabilities > 0) & (probabilities < 1))
        assert times is None or np.all((times >= 0) & (times <= len(scene.frames)))


def test_one_look_leaves_an_event_open():
    assert event("jumps", track(200, looks=1)).probabilities.tolist() == [0.5]


def test_a_model_file_that_cannot_be_used_is_refused_by_name(tmp_path):
    (tmp_path / "cut").write_bytes(SHIPPED.read_bytes()[:999])
    save_file({"weight": torch.ones(1)}, tmp_path / "newer", {"format": "99"})
    for name, cause in (("cut", "not a"), ("missing", "not a"), ("newer", "format '99'")):
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            load_motion(tmp_path / name)
