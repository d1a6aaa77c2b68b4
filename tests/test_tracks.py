"""The `tracks` policy: from pixels to tracks, its trace, its planners and its training."""

import json
import threading
from unittest.mock import Mock

import colour_world
import numpy as np
import pytest
from clips import save_frames
from colour_world import BLUE, GREEN, RED, ColourDetector, film
from llguidance import LLMatcher

import rcot
from rcot import aks
from rcot.data import events
from rcot.data.demo import write_cups_clip
from rcot.loop import Run, run_loop
from rcot.policy import Chat, Episode
from rcot.policy.tracks import store
from rcot.policy.tracks.plan import PlanForm
from rcot.policy.tracks.policy import TracksPolicy
from rcot.policy.tracks.shipped import SHIPPED
from rcot.policy.tracks.store import TrackStore
from rcot.policy.tracks.text_chat import TextChat
from rcot.runtime.cache import cached
from rcot.trace import Trace


@pytest.fixture
def crossing(tmp_path):
    return film(
        tmp_path, 20, lambda f: (RED, 20 + 16 * f, 100), lambda f: (BLUE, 330 - 16 * f, 104)
    )


@pytest.fixture
def planned(server, monkeypatch):
    """A policy whose served planner gives these plans."""
    colour_world.install(monkeypatch)

    def make(*plans):
        server.replies = list(plans)
        return rcot.load_policy(f"tracks:{server.url}")

    return make


@pytest.fixture
def locate(planned):
    """The trace of a plan on a video, without the final tracking."""
    planner = planned().planner

    def run(video, plan, max_rounds=3, **parts):
        episode = Episode(video, "q", video.sample(4), plan=plan)
        return run_loop(aks.locate, Run(TracksPolicy(planner, **parts), episode, max_rounds), {})[0]

    return run


def colours(video, trace):
    """The colour in the middle of each prompt, by frame."""
    seen = []
    for frame, targets in sorted(trace.prompts.items()):
        for target in filter(None, targets):
            x, y = target.box.center
            seen.append(tuple(video[frame][int(y), int(x)].tolist()))
    return seen


def verdicts(trace):
    return "".join(each.verdict.answer for each in trace.rounds)


def test_queries_share_the_tracks_and_the_trace_keeps_each_step(
    crossing, planned, tiny_sam2, tmp_path, monkeypatch, server
):
    policy = planned(json.dumps({"plan": "animal; moves left"}), "animal: giraffe", "the red one")
    monkeypatch.setattr(store, "load_detector", made := Mock(return_value=ColourDetector()))
    left, none, failed = rcot.segment(crossing, ["a", "b", "c"], policy=policy, tracker=tiny_sam2)
    assert [each.trace.outcome for each in (left, none, failed)] == ["found", "absent", "failed"]
    assert made.call_count == 1
    assert "Query: a\nPlan:" in json.dumps(server.requests[0][1]).replace("\\n", "\n")
    assert left.trace.grounding.targets[0].box.x0 == 330 - 16 * left.trace.keyframe
    assert failed.trace.calls[0].reply == "the red one" and failed.trace.calls[0].error

    left.save(tmp_path / "out")
    assert Trace.load(tmp_path / "out") == left.trace
    last = left.trace.belief.findings[-1]
    (number,) = left.trace.belief.chosen
    assert (left.trace.scan.plan, [*last.kept]) == ("animal; moves left", [number])
    assert last.text.startswith(f"Track {number} fits with {last.kept[number]:.2f}")


def test_a_clear_answer_takes_one_look(crossing, locate):
    trace = locate(crossing, "animal: dog; moves right")
    assert (trace.outcome, verdicts(trace), colours(crossing, trace)) == ("found", "A", [RED])
    assert not trace.calls


def test_a_tie_is_rejected_and_ends_unsure_with_the_other_as_runner_up(crossing, locate):
    trace = locate(crossing, "animal: dog")
    belief = trace.belief
    assert (trace.outcome, verdicts(trace)) == ("unsure", "BBB")
    assert (
        "are close" in belief.doubts[0] and belief.doubts[0] in trace.rounds[-1].verdict.reasoning
    )
    assert {*belief.chosen, belief.runner_up.trail} == {1, 2} and belief.confidence < 0.7


def test_looking_again_finds_what_the_detector_lacks(tmp_path, locate):
    video = film(tmp_path, 12, lambda f: (RED, 50, 150), lambda f: (GREEN, 100 + 15 * f, 30))
    assert locate(video, "thing: kite", max_rounds=1).outcome == "absent"
    trace = locate(video, "thing: kite; moves right")
    assert verdicts(trace).startswith("B") and colours(video, trace) == [GREEN]
    assert "added 1" in trace.rounds[1].proposal.reasoning
    assert trace.belief.trails[1].label == trace.scan.trails[1].label == "dog"


@pytest.mark.parametrize(
    "plan", ["animal: giraffe", "animal: green dog", "animal: dog; does asleep"]
)
def test_a_near_miss_is_absent_only_after_a_closer_look(crossing, locate, plan):
    trace = locate(crossing, plan)
    assert (trace.outcome, verdicts(trace)[0]) == ("absent", "B")
    assert any(call.prompt.endswith("?") for call in trace.calls)
    assert trace.belief.runner_up and "probability of 0.0" in trace.grounding.reasoning


@pytest.mark.parametrize(
    ("plan", "wanted"),
    [
        ("animal: blue dog", {BLUE}),
        ("animal: dog; not looks blue", {RED}),
        ("animal: dog; all", {RED, BLUE}),
        ("any; all; not is (animal: red dog)", {BLUE}),
        ("animal: red dog & animal: blue dog", {RED, BLUE}),
    ],
)
def test_looks_negation_plurals_exceptions_and_lists(crossing, locate, plan, wanted):
    assert set(colours(crossing, locate(crossing, plan))) == wanted


def test_a_list_with_a_missing_item_says_so(crossing, locate):
    trace = locate(crossing, "animal: red dog & animal: giraffe")
    assert (trace.outcome, colours(crossing, trace)) == ("unsure", [RED])
    assert "“giraffe”" in trace.belief.doubts[0]


def test_a_part_is_sought_on_its_owner(tmp_path, locate):
    owners = lambda f: (RED, 50, 100), lambda f: (BLUE, 300, 100)
    video = film(tmp_path, 6, *owners, lambda f: (GREEN, 305, 70))
    assert colours(video, locate(video, "thing: kite; of (animal: blue dog)")) == [GREEN]
    assert locate(video, "thing: kite; of (animal: red dog)").outcome != "found"


def test_a_track_of_one_s_own_is_a_candidate(tmp_path, locate):
    video = film(tmp_path, 12, lambda f: (RED, 50, 150), lambda f: (GREEN, 100 + 15 * f, 30))
    boxes = {f: (100 + 15 * f, 30, 140 + 15 * f, 70) for f in (0, 5, 11)}
    TrackStore.of(video).add("kite", boxes)
    assert colours(video, locate(video, "thing: kite", max_rounds=0)) == [GREEN]
    with pytest.raises(rcot.InputError, match="frames 0 to 11"):
        TrackStore.of(video).add("kite", {12: (0, 0, 9, 9)})


@pytest.mark.parametrize("number", [1, 2])
def test_a_vlm_can_break_a_tie(crossing, locate, number):
    class Picks(Chat):
        def reply(self, message, max_new_tokens):
            assert len(message) == 7 and "Objects 1, 2 are marked" in message[-1]
            return f"Not 7. <answer>{number}</answer>"

    trace = locate(crossing, "animal: dog", judge=Picks())
    assert trace.belief.chosen == (number,)
    assert f"The VLM picked track {number}." in trace.rounds[1].proposal.reasoning


def test_a_judge_s_unreadable_reply_fails_the_run(crossing, planned, server):
    planned("animal: dog", "the fluffy one")
    policy = rcot.load_policy(
        f"tracks:{server.url}", judge=Mock(spec=["reply"], reply=lambda *_: "9")
    )
    trace, _ = run_loop(aks.locate, Run(policy, Episode(crossing, "q", (0, 9))), {})
    assert trace.outcome == "failed" and "does not choose among [1, 2]" in trace.error


@pytest.mark.slow
def test_a_plain_plan_takes_a_glance_but_an_event_or_a_refusal_takes_every_look(locate, tmp_path):
    video = film(tmp_path, 31, lambda f: (RED, 330 - 8 * f, 100))
    plain, event, absent = (
        locate(video, p) for p in ("animal", "animal; moves left", "any: giraffe")
    )
    assert "on 11 frames" in plain.scan.description and "on 31 frames" in event.scan.description
    assert "on 31 frames" in absent.scan.description


def test_a_failure_to_plan_stops_the_survey_that_runs_beside_it(crossing, monkeypatch):
    begun, failed = threading.Event(), threading.Event()
    detector = Mock(**{"everything.side_effect": lambda *_: (begun.set(), failed.wait(), [])[2]})
    monkeypatch.setattr(store, "load_detector", lambda rounded: detector)
    monkeypatch.setattr(store, "load_siglip", Mock())
    monkeypatch.setattr(store.int8, "pick_runtime", lambda: store.int8.OPENVINO)
    monkeypatch.setattr(store, "Event", lambda: failed)
    with pytest.raises(rcot.InputError, match="no-such"), store.surveying(crossing[:]):
        begun.wait()
        rcot.load_policy("tracks:./no-such")
    assert detector.everything.call_count == 1


@pytest.mark.slow
def test_the_tracks_are_kept_on_disk_by_the_frames_content(
    crossing, planned, tmp_path, monkeypatch
):
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda name: str(tmp_path / "cache"))
    monkeypatch.setattr(store, "load_detector", made := Mock(return_value=ColourDetector()))
    monkeypatch.setattr("rcot.runtime.hub.revision", lambda name: "downloaded")
    monkeypatch.setenv("RCOT_CACHE_MB", "1")
    first = TrackStore(crossing).scene()
    again = TrackStore(rcot.Video(save_frames(tmp_path / "copy", crossing))).scene()
    assert made.call_count == 1 and np.array_equal(first.tracks[0].boxes, again.tracks[0].boxes)
    TrackStore(crossing[::-1]).scene()
    assert made.call_count == 2

    for number in range(40):
        cached([str(number)], lambda: bytes(100_000))
    assert sum(f.stat().st_size for f in (tmp_path / "cache").rglob("*.*")) < 1_300_000
    (tmp_path / "cache/cache.db").write_bytes(b"not a database" * 99)
    with pytest.raises(rcot.InputError, match="delete it, or set RCOT_CACHE_MB=0"):
        cached(["a"], lambda: 1)


def test_a_plan_s_words_stay_text_in_the_page(crossing, planned, tiny_sam2):
    policy = planned('animal: a" onload="x & y')
    page = rcot.segment(crossing, "q", policy=policy, tracker=tiny_sam2).trace._repr_html_()
    assert "onload" in page and 'onload="x' not in page


def test_targets_that_never_show_together_are_each_marked(tmp_path, planned, tiny_sam2):
    early, late = lambda f: (RED, 50, 100) if f < 6 else None, lambda f: (BLUE, 300, 100) * (f > 9)
    video = film(tmp_path, 16, early, late)
    trace = rcot.segment(video, "q", policy=planned("animal; all"), tracker=tiny_sam2).trace
    marked = {frame > 9: [t.box.x0 for t in own if t] for frame, own in trace.prompts.items()}
    assert marked == {False: [50], True: [300]} and "2 targets" in trace.summary()


def test_one_frame_shows_no_event_and_refuses_none(tmp_path, planned, tiny_sam2):
    video = film(tmp_path, 1, lambda f: (RED, 50, 100))
    trace = rcot.segment(video, "q", policy=planned("animal; jumps"), tracker=tiny_sam2).trace
    assert trace.outcome == "unsure" and "“jumps” was not judged" in trace.belief.doubts[0]


@pytest.mark.slow
def test_agent_rvos_asks_the_same_tracks(crossing, planned, tiny_sam2):
    options = {"method": "agent-rvos", "tracker": tiny_sam2}
    policy = planned("animal; does_not parse", "animal; moves right", "animal: giraffe")
    failed, found, absent = (rcot.segment(crossing, q, policy=policy, **options) for q in "abc")
    assert failed.trace.outcome == "failed" and not absent.trace.presence.present
    seen = [(s.frame, s.targets[0].box.x0) for s in found.trace.sightings if any(s.targets)]
    assert len(seen) > 1 and all(abs(x - 20 - 16 * frame) < 8 for frame, x in seen)


@pytest.mark.weights
def test_the_grammar_takes_every_generated_plan():
    chat = TextChat(SHIPPED)
    for each in events.generate("sft", 300):
        matcher = LLMatcher(chat._vocabulary, PlanForm().grammar(64), log_level=0)
        assert matcher.consume_tokens(chat.tokenizer.encode(str(each.plan))), each.plan
        assert matcher.is_accepting()


@pytest.mark.weights
def test_the_demo_s_queries_pick_different_cups_and_swap_in_reverse(tmp_path):
    clip, policy = (
        rcot.Video(write_cups_clip(tmp_path / "cups.mp4"))[::2],
        rcot.load_policy("tracks"),
    )

    def starts_left(video, query, frame):
        (target,) = policy.ground(Episode(video, query, (frame,)), "", frame).targets
        return target.box.center[0] < video.width / 2

    queries = "the cup that jumps first", "the cup that slides to the left"
    assert [starts_left(clip, query, 0) for query in queries] == [True, False]
    assert policy.scan(Episode(clip, "a giraffe", (0,))).absent
    back = clip[::-1]
    assert [starts_left(back, query, len(back) - 1) for query in queries] == [False, True]


@pytest.mark.weights
@pytest.mark.slow
def test_training_on_one_s_own_masks(tmp_path, monkeypatch, tiny_sam2):
    colour_world.install(monkeypatch)
    for split, y, pan in (("train", 100, 0), ("val", 20, 90)):
        actors = lambda f, y=y: (RED, 20 + 50 * f, y), lambda f, y=y: (BLUE, 330, y + 60)
        video = film(tmp_path / split, 5, *actors, pan=pan)
        save_frames(tmp_path / "data/videos" / split, video)
        red = [(frame == RED).all(axis=2).astype(np.uint8) for frame in video]
        save_frames(tmp_path / "data/masks" / split, red)
        rows = f"video,id,query,objects\n{split},0,the dog that scoots along,1\n"
        (tmp_path / f"data/{split}.csv").write_text(rows)
    settings = {"grpo": {"steps": 1, "batch_size": 1, "rollouts": 4}}
    where = ("custom", tmp_path / "data", tmp_path / "run")
    done = rcot.finetune("tracks", "planner", *where, settings=settings, tracker=tiny_sam2)
    assert [*done.runs] == ["base", "GRPO"]
    recorded = rcot.load_policy(done.model).settings
    assert (recorded["kind"], recorded["planner"]) == ("tracks", str(done.model))
    with pytest.raises(rcot.InputError, match="not a trained planner"):
        rcot.finetune("tracks", "nano", *where)
