import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from rcot.data.shapes import hops
from rcot.data.shapes.dataset import read_shapes, write_world
from rcot.data.shapes.scene import LENGTH, Event, Scene, Thing
from rcot.recipes.rcot_seg.prompts import unseen


@pytest.fixture(scope="module")
def splits(tmp_path_factory):
    write_world(root := tmp_path_factory.mktemp("hops"), {"train": 150, "test": 25}, 0, hops=True)
    return {split: read_shapes(root, split) for split in ("train", "test")}


def still(*places):
    return Scene(tuple(Thing("red", "circle", 10, (place,) * LENGTH) for place in places), ())


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ([(60, 100), (20, 100)], 1),
        ([(20, 100), (60, 100)], 2),
        ([(160, 100)], None),
        ([(60, 60)], None),  # as much above as to the left
        ([(50, 85), (48, 115)], None),  # two are as near
    ],
)
def test_a_neighbour_is_named_only_where_people_would_agree(others, expected):
    assert hops.neighbour(still((100, 100), *others), 0, "left of", 0) == expected


def test_the_pixels_bear_each_hop_out(splits):
    chains = [e for e in splits["train"] if e.facts.ways]
    assert {e.kind for e in chains} == {hops.TWO, hops.THREE}
    for e in chains:
        path = e.facts.path
        assert e.facts.targets == path[-1:] and len({*path}) == len(e.facts.ways) + 1
        assert e.query.startswith("".join(f"the one {way} " for way in reversed(e.facts.ways)))
        for frame in e.evidence:
            ids = e.scene.ids(frame)
            middles = [np.argwhere(ids == n + 1).mean(0)[::-1] for n in path]
            for way, step in zip(e.facts.ways, np.diff(middles, axis=0), strict=True):
                assert step @ hops.WAYS[way] > 0.6 * np.linalg.norm(step)


def test_the_held_out_turns_are_tested_and_never_trained_on(splits):
    trained, tested = ({e.facts.ways for e in splits[split]} for split in ("train", "test"))
    assert not trained & hops.HELD_OUT and tested & hops.HELD_OUT
    assert {(way,) for pair in hops.HELD_OUT for way in pair} <= trained
    assert all((e.kind == hops.UNSEEN) == (e.facts.ways in hops.HELD_OUT) for e in splits["test"])


def test_hops_leave_the_other_queries_as_they_were(splits, world):
    plain = [replace(e, root=None) for e in read_shapes(world, "train")]
    others = [replace(e, root=None) for e in splits["train"] if not e.facts.ways]
    assert others[: len(plain)] == plain


def test_the_teacher_writes_down_each_thing_on_the_way(splits):
    from rcot import Task
    from rcot.policy.base import Turn
    from rcot.recipes.rcot_seg.teachers import TemplateTeacher

    e = next(e for e in splits["train"] if e.kind == hops.THREE)
    task = Task(e, 6, Turn("ground", "", frame := e.evidence[0]))
    first, *steps = TemplateTeacher().answer(task, random.Random(0)).reply.reasoning.split(" ; ")
    assert first.startswith(f"the {e.facts.cue} : here x")
    for step, way, thing in zip(steps, e.facts.ways, e.facts.path[1:], strict=True):
        assert step.startswith(f"{way} : {e.scene.label(thing, frame)} x")


def test_a_query_whose_last_step_alone_finds_the_target_is_not_asked():
    def kinds(*places):
        scene = replace(still(*places), events=(Event("grows", 0, 2, 3),))
        return [query.ways for query in hops.all_hops(scene, held_out=True)]

    assert ("right of", "below") in kinds((20, 20), (80, 20), (110, 75))
    assert ("right of", "below") not in kinds((20, 20), (70, 20), (70, 140))


def test_grpo_gets_as_many_long_chains_as_short_ones(splits, smoke):
    data = unseen(splits["train"], [], smoke.grpo.but(steps=90, batch_size=4))
    assert Counter(len(e.facts.ways) for e in data if e.has_target) == {0: 25, 1: 25, 2: 25}
