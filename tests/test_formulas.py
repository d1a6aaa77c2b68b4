"""Queries derived by formula from true masks."""

import csv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from rcot.data.custom import read_custom
from rcot.data.derived import PLAIN, View, write_derived
from rcot.data.formulas import TrueTrack, derive
from rcot.policy.tracks.plan import Plan
from rcot.runtime.errors import InputError
from rcot.runtime.fingerprint import fingerprint
from rcot.video.masks import write_mask

FRAMES = 12
DOG = Plan("animal", "dog")
BOY = Plan("person", "boy")


def track(start, end, feet=300, heights=(80, 80), pan=0, shown=slice(None)):
    x, height = np.linspace(start, end, FRAMES), np.linspace(*heights, FRAMES)
    boxes = np.full((FRAMES, 4), np.nan)
    whole = np.column_stack([x - height / 2, feet - height, x + height / 2, np.full(FRAMES, feet)])
    boxes[shown] = whole[shown]
    return TrueTrack(boxes, np.linspace(0, pan, FRAMES), np.zeros(FRAMES), (800, 400))


def answers(subjects):
    return {str(query.plan): query.objects for query in derive(subjects)}


def test_a_walking_dog_is_told_from_a_sitting_one():
    found = answers({DOG: {1: track(100, 400), 2: track(700, 700)}})
    assert found["animal: dog; moves right"] == (1,)
    assert found["animal: dog; not moves right"] == (2,)
    assert found["animal: dog; still"] == (2,)
    assert found["animal: dog; fastest"] == (1,)
    assert found["animal: dog; rightmost"] == (2,)
    assert found["animal: dog; moves left"] == ()


def test_nothing_is_written_where_the_margin_is_narrow():
    found = answers({DOG: {1: track(100, 400), 2: track(400, 440, heights=(85, 85))}})
    for step in ("moves right", "still", "largest", "leftmost at end"):
        assert f"animal: dog; {step}" not in found
    assert found["animal: dog; leftmost at start"] == (1,)


def test_the_cameras_motion_is_not_the_objects():
    followed, passed = track(400, 400, pan=-300), track(700, 400, pan=-300)
    found = answers({DOG: {1: followed, 2: passed}})
    assert found["animal: dog; moves right"] == (1,)
    assert found["animal: dog; still"] == (2,)
    assert "animal: dog; moves left" not in found  # it does so in the picture alone


def test_entries_have_a_side_and_an_order():
    early, late = track(-20, 300, shown=slice(2, None)), track(1000, 600, shown=slice(7, None))
    found = answers({DOG: {1: early, 2: late}})
    assert found["animal: dog; enters left"] == (1,)
    assert found["animal: dog; enters right"] == (2,)
    assert found["animal: dog; enters; last"] == (2,)
    assert found["animal: dog; exits"] == ()


def test_relations_are_to_a_named_object():
    dogs = {1: track(100, 700, feet=330), 2: track(750, 440, feet=290)}
    found = answers({DOG: dogs, BOY: {3: track(400, 400)}})
    assert found["animal: dog; crosses (person: boy)"] == (1,)
    assert found["animal: dog; in front of (person: boy)"] == (1,)
    assert found["animal: dog; behind (person: boy)"] == (2,)
    assert found["animal: dog; nearest to (person: boy) at end"] == (2,)


def test_growth_is_coming_closer():
    found = answers({DOG: {1: track(200, 200, heights=(60, 160)), 2: track(600, 600)}})
    assert found["animal: dog; moves closer"] == (1,)
    assert found["animal: dog; moves away"] == ()


@pytest.fixture
def root(tmp_path):
    """Object 5 moves to the right, and object 9 stays."""
    for folder in ("videos", "masks"):
        (tmp_path / folder / "yard").mkdir(parents=True)
    for frame in range(8):
        mask = np.zeros((48, 96), np.uint8)
        mask[20:32, 4 + 5 * frame : 16 + 5 * frame] = 5
        mask[20:32, 78:90] = 9
        write_mask(tmp_path / f"masks/yard/{frame:05}.png", mask)
        Image.fromarray(mask * 25).convert("RGB").save(tmp_path / f"videos/yard/{frame:05}.jpg")
    (tmp_path / "names.csv").write_text("video,query,objects,plan\nyard,dogs,5 9,animal: dog\n")
    return tmp_path


def test_each_clip_has_its_own_answers_and_the_sources_pixels(root):
    groups = read_custom(root, "names")
    views = {"yard": [PLAIN, View("flipped", flipped=True)]}
    count = write_derived(groups, root / "out", views, most=100)
    written = {(e.video, e.plan): e for e in read_custom(root / "out", "val")}
    assert len(written) == count

    source = groups[0].open()
    backwards = written["yard-plain-reversed", "animal: dog; moves left"]
    assert np.array_equal(backwards.open()[0], source[7])
    assert np.array_equal(backwards.mask(0), groups[0].objects(7)[0])
    flipped = written["yard-flipped-forwards", "animal: dog; moves left"]
    assert np.array_equal(flipped.open()[2], source[2][:, ::-1])
    assert np.array_equal(flipped.mask(2), groups[0].objects(2)[0][:, ::-1])

    with pytest.raises(InputError, match="in the way"):
        write_derived(groups, root / "out")


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("5,", "a plan starts with"),
        ("5,animal: dog; moves", "only a name"),
        ("all,thing: x", "listed"),
    ],
)
def test_a_row_that_is_no_name_is_refused_before_anything_is_written(root, cells, cause):
    (root / "names.csv").write_text(f"video,query,objects,plan\nyard,dogs,{cells}\n")
    with pytest.raises(InputError, match=f"yard, expression 0: .*{cause}"):
        write_derived(read_custom(root, "names"), root / "out")
    assert not (root / "out").exists()


def test_a_plan_column_leaves_a_trained_models_key_alone(root):
    (root / "bare.csv").write_text("video,query,objects\nyard,dogs,5 9\n")
    planned, bare = read_custom(root, "names"), read_custom(root, "bare")
    assert (planned[0].plan, bare[0].plan) == ("animal: dog", "")
    assert fingerprint(planned) == fingerprint(bare)


def test_the_validation_sentences_have_plans_that_parse():
    with (Path(__file__).parents[1] / "bench/sentences.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [str(Plan.parse(row["plan"])) for row in rows] == [row["plan"] for row in rows]
    assert all(
        (row["objects"] == "none") == (row["kind"] in ("absent", "near-miss")) for row in rows
    )
