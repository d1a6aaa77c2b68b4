"""The `tracks` policy: from pixels to tracks, its trace, its planners and its training."""

import json
import threading
from unittest.mock import Mock

import numpy as np
import pytest
from clips import save_frames
from llguidance import LLMatcher
from scipy import ndimage
from skimage import data

import rcot
from rcot.data import events
from rcot.data.demo import write_cups_clip
from rcot.policy import Episode
from rcot.policy.detr import Found
from rcot.policy.tracks import policy as tracks
from rcot.policy.tracks import surveys
from rcot.policy.tracks.plan import PlanForm
from rcot.policy.tracks.planner import Planner
from rcot.runtime.cache import cached
from rcot.trace import Trace

RED, BLUE = (255, 0, 0), (0, 0, 255)
GROUND = np.tile(data.gravel()[:240, :, None], (1, 3, 3)) // 2 + 60


class ColourDetector:
    """Every patch of pure red or blue is a dog."""

    models = runtime = "colours"

    def everything(self, image, side):
        found = []
        for colour in (RED, BLUE):
            patches, _ = ndimage.label((np.asarray(image) == colour).all(axis=2))
            for y, x in ndimage.find_objects(patches):
                found.append(Found(rcot.Box(x.start, y.start, x.stop, y.stop), 1.0, {"dog": 1.0}))
        return found


def film(folder, length, *actors, pan=0, side=40):
    """Each actor gives its colour and corner on a frame, or None."""
    frames = []
    for frame in range(length):
        frames.append(GROUND[:, pan * frame :][:, :400].copy())
        for colour, x, y in filter(None, (each(frame) for each in actors)):
            frames[-1][y : y + side, max(x, 0) : max(x + side, 0)] = colour
    return rcot.Video(save_frames(folder / "frames", frames))


@pytest.fixture
def crossing(tmp_path):
    return film(
        tmp_path, 20, lambda f: (RED, 20 + 16 * f, 100), lambda f: (BLUE, 330 - 16 * f, 104)
    )


@pytest.fixture
def planned(server, monkeypatch):
    """A policy whose served planner gives these plans."""
    monkeypatch.setattr(surveys, "load_detector", lambda rounded: ColourDetector())
    monkeypatch.setattr(tracks.hub, "is_downloaded", lambda name: True)
    monkeypatch.setenv("RCOT_RUNTIME", "torch")

    def make(*plans):
        server.replies = list(plans)
        return rcot.load_policy(f"tracks:{server.url}")

    return make


def test_queries_share_the_tracks_and_the_trace_keeps_each_step(
    crossing, planned, tiny_sam2, tmp_path, monkeypatch, server
):
    policy = planned(json.dumps({"plan": "animal; moves left"}), "animal; jumps", "the red one")
    monkeypatch.setattr(surveys, "load_detector", made := Mock(return_value=ColourDetector()))
    left, none, failed = rcot.segment(crossing, ["a", "b", "c"], policy=policy, tracker=tiny_sam2)
    assert [each.trace.outcome for each in (left, none, failed)] == ["found", "absent", "failed"]
    assert made.call_count == 1
    assert "Query: a\nPlan:" in json.dumps(server.requests[0][1]).replace("\\n", "\n")
    assert left.trace.grounding.targets[0].box.x0 == 330 - 16 * left.trace.keyframe
    assert failed.trace.calls[0].reply == "the red one" and failed.trace.calls[0].error

    left.save(tmp_path / "out")
    assert Trace.load(tmp_path / "out") == left.trace
    page = (tmp_path / "out/trace.html").read_text("utf-8")
    assert (page.count('<g class="kept"'), page.count('<g class="dropped"')) == (3, 1)


@pytest.mark.slow
def test_a_plain_plan_takes_a_glance_but_an_event_or_a_refusal_takes_every_look(
    planned, tmp_path, monkeypatch
):
    policy = planned("animal", "animal; moves left", "person")
    detector = Mock(wraps=ColourDetector())
    monkeypatch.setattr(surveys, "load_detector", lambda rounded: detector)
    video, looks = film(tmp_path, 31, lambda f: (RED, 330 - 8 * f, 100)), []
    for query, own in (("plain", video), ("event", video), ("absent", video[:])):
        policy.scan(Episode(own, query, (0, 15)))
        looks.append(detector.everything.call_count)
    assert looks == [11, 31, 62]


@pytest.mark.slow
def test_only_a_plain_plan_gets_the_8_bit_detector(planned, crossing, monkeypatch):
    policy, made = planned("animal", "animal; moves left"), Mock(return_value=ColourDetector())
    monkeypatch.setattr(surveys, "load_detector", made)
    monkeypatch.setattr(surveys.int8, "pick_runtime", lambda _: surveys.int8.OPENVINO)
    for query in ("plain", "event"):
        policy.scan(Episode(crossing, query, (0, 15)))
    assert [call.args for call in made.call_args_list] == [(True,), (False,)]


def test_a_failure_to_load_stops_the_survey_that_runs_beside_it(crossing, monkeypatch):
    begun, failed = threading.Event(), threading.Event()
    detector = Mock(**{"everything.side_effect": lambda *_: (begun.set(), failed.wait(), [])[2]})
    monkeypatch.setattr(surveys, "load_detector", lambda rounded: detector)
    monkeypatch.setattr(surveys.int8, "pick_runtime", lambda _: surveys.int8.OPENVINO)
    monkeypatch.setattr(surveys, "Event", lambda: failed)
    with pytest.raises(rcot.InputError, match="no-such"), surveys.surveying(crossing[:]):
        begun.wait()
        rcot.load_policy("tracks:./no-such")
    assert detector.everything.call_count == 1


@pytest.mark.slow
def test_the_tracks_are_kept_on_disk_by_the_frames_content(
    crossing, planned, tmp_path, monkeypatch
):
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda name: str(tmp_path / "cache"))
    monkeypatch.setattr(surveys, "load_detector", made := Mock(return_value=ColourDetector()))
    monkeypatch.setenv("RCOT_CACHE_MB", "1")
    first = tracks.look_through(crossing).scene
    again = tracks.look_through(rcot.Video(save_frames(tmp_path / "copy", crossing))).scene
    assert made.call_count == 1 and np.array_equal(first.tracks[0].boxes, again.tracks[0].boxes)
    tracks.look_through(crossing[::-1])
    assert made.call_count == 2

    for number in range(40):
        cached([str(number)], lambda: bytes(100_000))
    assert sum(f.stat().st_size for f in (tmp_path / "cache").rglob("*.*")) < 1_300_000
    (tmp_path / "cache/cache.db").write_bytes(b"not a database" * 99)
    with pytest.raises(rcot.InputError, match="delete it, or set RCOT_CACHE_MB=0"):
        cached(["a"], lambda: 1)


def test_a_plan_s_words_stay_text_in_the_page(crossing, planned, monkeypatch, tiny_sam2):
    monkeypatch.setattr(tracks.ModelJudge, "looks", lambda _, text, own: np.zeros(len(own)))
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
    assert trace.outcome == "found" and "could not judge: jumps" in trace.grounding.reasoning


@pytest.mark.slow
def test_agent_rvos_asks_the_same_tracks(crossing, planned, tiny_sam2):
    options = {"method": "agent-rvos", "tracker": tiny_sam2}
    policy = planned("animal; does_not parse", "animal; moves right", "animal; falls")
    failed, found, absent = (rcot.segment(crossing, q, policy=policy, **options) for q in "abc")
    assert failed.trace.outcome == "failed" and not absent.trace.presence.present
    seen = [(s.frame, s.targets[0].box.x0) for s in found.trace.sightings if any(s.targets)]
    assert len(seen) > 1 and all(abs(x - 20 - 16 * frame) < 8 for frame, x in seen)


@pytest.mark.weights
def test_the_grammar_takes_every_generated_plan():
    chat = Planner.load().chat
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
    monkeypatch.setattr(surveys, "load_detector", lambda rounded: ColourDetector())
    monkeypatch.setattr(tracks.ModelJudge, "looks", lambda _, text, own: np.zeros(len(own)))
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
