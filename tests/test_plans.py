"""Plans, and what they find on tracks whose truth is known by construction."""

import csv
import random
import re
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

from rcot.data import events as generated
from rcot.data.events.queries import Writer
from rcot.data.events.scenes import WordJudge
from rcot.policy.replies import MalformedReply
from rcot.policy.tracks import plan as language
from rcot.policy.tracks.execute import Search
from rcot.policy.tracks.plan import Plan
from rcot.policy.tracks.scene import Scene, Track
from rcot.recipes.tracks import TRACKS, PlanTask, make_prompts

SIZE, LENGTH = (800, 480), 24
T = np.linspace(0, 1, LENGTH)


def actor(x, y=400, width=80, height=120, pan=0, kind="animal", shown=slice(None), name="dog"):
    """`x` and `y` are its feet over the ground, which the camera moves by `pan`."""
    x, y, width, height, pan = (np.broadcast_to(v, LENGTH) for v in (x, y, width, height, pan))
    boxes = np.column_stack([x + pan - width / 2, y - height, x + pan + width / 2, y])
    boxes, camera = np.clip(boxes, 0, np.tile(SIZE, 2))[shown], np.outer(pan, [1, 0])[shown]
    sure = np.ones(len(boxes))
    return Track(shown.start or 0, boxes, sure, sure, camera, {name: 1}, {kind: 1}, SIZE, LENGTH)


def search(plan, *tracks):
    judge = WordJudge({track: {track.label[:3]} for track in tracks})
    return Search(Plan.parse(plan), Scene(tracks, tuple(range(LENGTH))), judge, "")


def best_fit(plan, *tracks):
    """The highest probability that the plan's last step gives."""
    finding = search(plan, *tracks).findings[-1]
    return max((finding.kept | finding.dropped).values())


def hop(when):
    return 400 - 70 * np.maximum(1 - (8 * (T - when)) ** 2, 0)


def backwards(track):
    return replace(track, boxes=track.boxes[::-1], camera=track.camera[::-1])


def mirrored(track):
    boxes = track.boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [SIZE[0], 0, SIZE[0], 0]
    return replace(track, boxes=boxes, camera=track.camera * [-1, 1])


STILL = actor(400)
ACTS = {
    "moves": actor(100 + 400 * T),
    "moves left": actor(600 - 400 * T),
    "moves right": actor(200 + 400 * T),
    "moves up": actor(200, 450 - 300 * T),
    "moves down": actor(200, 150 + 300 * T),
    "moves closer": actor(200, 300 + 100 * T, 50 + 60 * T, 80 + 90 * T),
    "moves away": actor(200, 400 - 100 * T, 110 - 60 * T, 170 - 90 * T),
    "enters left": actor(-200 + 600 * T, shown=slice(7, None)),
    "exits right": actor(400 + 600 * T, shown=slice(0, 17)),
    "jumps": actor(200, hop(0.5)),
    "jumps left": actor(300 - 200 * np.clip(4 * T - 1.5, 0, 1), hop(0.5)),
    "falls": actor(200, 400, np.where(T < 0.5, 50, 120), np.where(T < 0.5, 140, 40)),
    "lowers": actor(200, height=np.where(T < 0.5, 140, 75)),
    "rises": actor(200, height=np.where(T < 0.5, 75, 140)),
    "turns": actor(200, width=60 + 90 * T),
    "returns": actor(100 + 300 * np.sin(np.pi * T)),
    "stops": actor(100 + 600 * np.minimum(T, 0.4)),
    "starts": actor(100 + 600 * np.maximum(T - 0.6, 0)),
}
OPPOSITE = {"left": "right", "up": "down", "closer": "away", "lowers": "rises", "stops": "starts"}
OPPOSITE |= {b: a for a, b in OPPOSITE.items()}


@pytest.mark.parametrize("step", ACTS)
def test_an_event_picks_the_one_that_does_it(step):
    assert search(f"animal: dog; {step}", STILL, ACTS[step]).chosen == [1]
    assert search(f"animal: dog; not {step}", ACTS[step], STILL).chosen == [1]


@pytest.mark.parametrize("step", [s for s in ACTS if s.startswith(("moves ", "lowers", "stops"))])
def test_a_reversed_clip_shows_the_opposite(step):
    opposite = " ".join(OPPOSITE.get(word, word) for word in step.split())
    tracks = ACTS[step], ACTS[opposite]
    assert search(f"animal; {step}", *tracks).chosen == [0]
    assert search(f"animal; {step}", *map(backwards, tracks)).chosen == [1]


def test_a_mirror_changes_sides_and_not_order():
    tracks = actor(600 - 400 * T, hop(0.3)), actor(200 + 400 * T, hop(0.7))
    flipped = [*map(mirrored, tracks)]
    assert [search("any; moves left", *own).chosen for own in (tracks, flipped)] == [[0], [1]]
    assert [search("any; jumps; first", *own).chosen for own in (tracks, flipped)] == [[0], [0]]
    assert search("any; jumps; first", *map(backwards, tracks)).chosen == [1]


def test_a_box_that_shrinks_behind_another_is_no_jump():
    hidden = abs(T - 0.5) < 0.1
    covered = actor(200, np.where(hidden, 300, 400), height=np.where(hidden, 40, 120))
    assert search("any; jumps", replace(covered, clear=1.0 - hidden)).chosen == []


def test_the_camera_s_own_movement_is_not_an_object_s():
    parked, followed = actor(700, pan=-500 * T), actor(400 + 500 * T, pan=-500 * T)
    assert search("any; moves right", parked, followed).chosen == [1]
    assert search("any; still", followed, parked).chosen == [1]
    assert best_fit("any; moves left", parked, followed) < 0.4


@pytest.mark.parametrize(
    ("steps", "chosen"),
    [
        ("first", [2]),
        ("second", [0]),
        ("last", [3]),
        ("last; two", [0, 3]),
        ("all", [0, 2, 3]),
        ("rightmost", [3]),
    ],
)
def test_order_and_counts(steps, chosen):
    tracks = actor(400, hop(0.5)), actor(700), actor(300, hop(0.2)), actor(500, hop(0.8))
    found = search(f"animal; jumps; {steps}", *tracks).chosen
    assert sorted(found) == chosen


@pytest.mark.parametrize(
    ("step", "woman", "right", "wrong"),
    [
        ("crosses", 400, actor(100 + 600 * T), actor(100 + 200 * T)),
        ("in front of", 400, actor(100 + 600 * T, 440), actor(100 + 600 * T, 360)),
        ("behind", 400, actor(100 + 600 * T, 360), actor(100 + 600 * T, 440)),
        ("joins", 400, actor(750 - 280 * T), actor(330)),
        ("leaves", 400, actor(470 + 280 * T), actor(330)),
        ("with", 400, actor(480), actor(100)),
        ("follows", 250 + 300 * T, actor(100 + 300 * T), actor(400 + 300 * T)),
        ("leads", 250 + 300 * T, actor(400 + 300 * T), actor(100 + 300 * T)),
        ("opposes", 250 + 300 * T, actor(700 - 300 * T), actor(100 + 300 * T)),
        ("on", 400, actor(400, 340), actor(600, 340)),
        ("nearest to", 100, actor(300), actor(450)),
    ],
)
def test_relations(step, woman, right, wrong):
    woman = actor(woman, kind="person", name="woman")
    assert search(f"animal; {step} (person: woman)", wrong, right, woman).chosen == [1]


def test_what_does_not_happen_is_absent_and_the_trace_says_at_which_step():
    found = search("animal: dog; jumps; first", STILL, ACTS["moves"])
    weakest = min(found.checks, key=found.passes)
    assert (found.chosen, weakest.text) == ([], "jumps")
    assert search("person: man", STILL).chosen == search("any; moves").chosen == []


def test_a_relation_to_what_was_not_found_is_marked_as_not_judged():
    found = search("animal: dog; crosses (vehicle: bus)", STILL)
    assert (found.best, found.findings[-1].judged) == ([0], False)


def test_clear_words_overrule_a_wrong_kind():
    assert search("person: dog", actor(100, name="cat"), STILL).chosen == [1]


def test_a_small_brief_target_is_not_refused_beside_a_large_one():
    small = actor(100 + 300 * T, width=30, height=60, shown=slice(10, 20))
    assert search("animal; moves right", actor(400, width=200, height=300), small).chosen == [1]


@pytest.mark.parametrize(
    "text",
    ["", "dog", "any; flies", "any; not first", "any; follows", "any; jumps (other)", "any: a; b"],
)
def test_a_bad_plan_is_named_as_such(text):
    with pytest.raises(MalformedReply):
        Plan.parse(text)


def test_any_plan_runs_on_any_scene():
    """Tracks of one frame, tracks that never meet, and steps in any order."""
    rng = random.Random(0)
    tracks = [*ACTS.values(), actor(50, shown=slice(3, 4)), actor(700, shown=slice(22, None))]
    steps = [*language.EVENTS, *language.RANKS, *language.ORDERS, *language.COUNTS, "known"]
    for name in language.RELATIONS:
        steps += [f"{name} (other)", f"not {name} (any; third) at end"]
    for _ in range(150):
        own = rng.sample(tracks, rng.randrange(4))
        with np.errstate(divide="raise", invalid="raise"):
            found = search("; ".join(["animal", *rng.sample(steps, 3)]), *own)
        assert len(found.chosen) == len({*found.chosen} & {*range(len(own))})
        assert all(0 <= fit <= 1 for f in found.findings for fit in (f.kept | f.dropped).values())


def test_generated_plans_read_back_and_queries_are_plain_text():
    for each in generated.generate("sft", 3000):
        assert Plan.parse(str(each.plan)) == each.plan
        assert not re.search(r"[{}*|@X]|SIDE|EDGE|  ", each.query)


def test_the_three_wordings_share_no_held_out_phrase():
    texts = {
        name: " ".join(each.query for each in generated.generate(name, 4000))
        for name in ("sft", "grpo", "test")
    }
    for word, owner in {
        "scurr": "grpo",
        "eclips": "grpo",
        "saunter": "test",
        "ditch": "test",
    }.items():
        assert [name for name, text in texts.items() if word in text] == [owner]


def test_no_lazy_plan_earns_much():
    queries = [q for q in generated.generate("grpo", 28) if not str(q.plan).endswith("; moves")]
    tasks = make_prompts(queries, None, random.Random(0))
    assert not any(hasattr(task.example, "plan") for task in tasks)

    def earned(write):
        pairs = zip(tasks, queries, strict=True)
        return fmean(TRACKS.judge(task, write(query.plan))["accuracy"] for task, query in pairs)

    assert earned(str) == 1
    for lazy in ("", "; all", "; moves", "; falls; jumps"):
        assert earned(lambda plan, lazy=lazy: plan.subject + lazy) < 0.4
    assert TRACKS.judge(PlanTask(queries[0]), "the dog") == {"format": 0, "accuracy": 0}


def test_no_validation_query_is_training_text(real_data):
    tables = (real_data / "events" / f"{name}.csv" for name in ("val", "boxes"))
    asked = {row["query"] for t in tables for row in csv.DictReader(t.read_text().splitlines())}
    writer = Writer("sft", random.Random("events sft 0"))
    assert not asked & {writer.query()[0] for _ in range(9600)}
