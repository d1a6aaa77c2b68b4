import json
import random
import shutil
from collections import Counter

import cv2
import numpy as np
import pytest
from scipy.stats import chisquare

import rcot
from rcot.data.shapes.dataset import read_shapes, write_world
from rcot.data.shapes.queries import absent, choose_queries
from rcot.data.shapes.scene import BACKDROP, COLOURS, LENGTH
from rcot.data.shapes.script import EARLIEST, make_scene
from rcot.video.masks import write_mask

SCENES = [make_scene(random.Random(seed)) for seed in range(300)]
QUERIES = [q for n, s in enumerate(SCENES) for q in choose_queries(s, n, random.Random(n))]


def events(action):
    found = [(scene, e) for scene in SCENES for e in scene.events if e.action == action]
    assert len(found) > 10
    return found


def area(scene, thing, frame):
    return np.count_nonzero(scene.ids(frame) == thing + 1)


def touch(scene, a, b, frame):
    ids = scene.ids(frame)
    return cv2.dilate((ids == a + 1).view(np.uint8), np.ones((3, 3)))[ids == b + 1].any()


def test_masks_are_exactly_the_pixels_drawn():
    for scene in SCENES[:20]:
        for frame in range(LENGTH):
            image, ids = scene.draw(frame), scene.ids(frame)
            assert (image[ids == 0] == BACKDROP[ids == 0]).all()
            for n in range(len(scene.things)):
                assert (image[ids == n + 1] == COLOURS[scene.look(n, frame)[1]]).all()


def test_the_pixels_bear_the_event_log_out():
    for scene, e in events("grows"):
        assert area(scene, e.thing, e.first) > 2 * area(scene, e.thing, 0)
    for scene, e in events("hits"):
        touching = [f for f in range(LENGTH) if touch(scene, e.thing, e.other, f)]
        assert touching == list(range(e.first, e.last + 1))
    for scene, e in events("hides"):
        assert area(scene, e.thing, e.first) < 0.7 * area(scene, e.thing, 0)
    for scene, e in events("enters"):
        assert scene.in_view(e.thing, e.first) and not scene.in_view(e.thing, 0)
    for scene, e in events("turns"):
        colours = [scene.draw(f)[scene.ids(f) == e.thing + 1][0] for f in range(LENGTH)]
        turned = [f for f, colour in enumerate(colours) if tuple(colour) == COLOURS[e.colour]]
        assert turned == list(range(e.first, e.last + 1))


def test_the_keyframe_matters_for_most_queries_and_few_have_no_target():
    assert sum(0 < len(q.evidence) < LENGTH / 2 for q in QUERIES) > 0.6 * len(QUERIES)
    assert 0.1 < sum(not q.targets for q in QUERIES) / len(QUERIES) <= 0.15
    assert {len(q.targets) for q in QUERIES} == {0, 1, 2, 3}
    assert all(set(q.evidence) & set(range(1, LENGTH, 2)) for q in QUERIES if q.targets)


def test_events_start_at_uniformly_random_times():
    starts = Counter(e.first for s in SCENES for e in s.events if e.last - e.first == 1)
    assert sorted(starts) == list(range(EARLIEST, LENGTH - 1))
    assert chisquare(list(starts.values())).pvalue > 0.01


def test_an_absent_query_names_nothing_that_happens():
    for scene in SCENES:
        looks = [[scene.look(n, f) for f in range(LENGTH)] for n in range(len(scene.things))]
        true = {f"the {colour} {shape}" for own in looks for _, colour, shape in own}
        true |= {
            f"the one that turns {c}"
            for own in looks
            if len({x[1] for x in own}) > 1
            for _, c, _ in own
        }
        true |= {f"the one that {e.action}" for e in scene.events}
        met = [n for e in scene.events if e.other is not None for n in (e.thing, e.other)]
        true |= {f"whatever the {scene.name(n)} hits" for n in met}
        assert not true & {query.text for query in absent(scene, random.Random(0))}


def test_a_seed_gives_the_same_world_and_splits_share_no_video(world, tmp_path):
    write_world(tmp_path / "same", {"train": 6}, seed=0)
    write_world(tmp_path / "other", {"train": 6}, seed=1)
    same, other = ((tmp_path / name / "train.jsonl").read_bytes() for name in ("same", "other"))
    assert same == (world / "train.jsonl").read_bytes() != other
    scenes = [{e.scene for e in read_shapes(world, split)} for split in ("train", "val", "test")]
    assert len(set().union(*scenes)) == 6 + 1 + 3


def test_saved_frames_are_the_drawn_ones(world):
    expression = read_shapes(world, "test")[0]
    assert expression.open().path.is_dir()
    assert all((f == expression.scene.draw(i)).all() for i, f in enumerate(expression.open()))


def test_a_point_lies_on_its_target(train):
    for expression in train:
        for frame in expression.evidence:
            mask, targets = expression.mask(frame), expression.targets(frame)
            under = sorted(mask[int(t.point[1]), int(t.point[0])] for t in targets)
            assert under == list(range(1, len(expression.facts.targets) + 1))


def test_the_true_masks_score_one(world, tmp_path):
    for e in read_shapes(world, "test"):
        (folder := tmp_path / "masks" / e.video / e.id).mkdir(parents=True)
        for frame, name in enumerate(e.names()):
            write_mask(folder / f"{name}.png", e.mask(frame))
    metrics = rcot.score("shapes", world, tmp_path / "masks", tmp_path / "out", split="test")
    assert (metrics["JF"], metrics["count"]) == (1, 8)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format": 2}, "line 1: format"), ({"video": "../out"}, "not a plain video name")],
)
def test_a_bad_world_is_named(world, tmp_path, change, cause):
    shutil.copy(world / "val.jsonl", tmp_path)
    path = tmp_path / "val.jsonl"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(rcot.InputError, match=f"val.jsonl.*{cause}"):
        read_shapes(tmp_path, "val")
