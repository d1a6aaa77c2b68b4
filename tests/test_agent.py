"""AgentRVOS on drawn discs, with a policy and a tracker whose faults are chosen."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from clips import save_frames
from pycocotools import mask as coco
from scripted import ACCEPT, BOX, REJECT, SCAN, scripted
from tiny import save_sam3

import rcot
from rcot.cli import main
from rcot.loop import Run, run_loop
from rcot.policy import Episode
from rcot.recipes.agent_rvos import AgentLoop
from rcot.runtime.errors import UnusableReplies
from rcot.trace import Grounding, Proposal, Scan, Target, Verdict
from rcot.tracking.base import Tracker
from rcot.video.masks import bounding_box

RED, BLUE, LENGTH = (230, 40, 40), (40, 40, 230), 24  # the sampled frames are 2, 6, 10 and so on


def film(tmp_path, red=lambda t: (30 + 2 * t, 30), backdrop=lambda t: 120):
    frames = []
    for t in range(LENGTH):
        frames.append(frame := np.full((128, 160, 3), backdrop(t), np.uint8))
        cv2.circle(frame, (40, 100), 12, BLUE, -1)
        if red(t):
            cv2.circle(frame, red(t), 12, RED, -1)
    return rcot.Video(save_frames(tmp_path / "discs", frames))


def disc(frame, colour=RED):
    return (frame == colour).all(axis=2).astype(np.uint8)


class Looker:
    """Finds the red disc in the pixels, but boxes the blue one on the `wrong` frames."""

    def __init__(self, wrong=(), mute=()):
        self.settings, self.models, self.asked = {"kind": "looker"}, {}, []
        self.wrong, self.mute = wrong, mute

    def scan(self, episode):
        self.asked.append("scan")
        return Scan("discs", Proposal(episode.frames[0]))

    def verify(self, episode, description, frame):
        self.asked.append("verify")
        if frame in self.mute:
            raise UnusableReplies("gibberish")
        return Verdict("A" if disc(episode.video[frame]).sum() > 200 else "B")

    def reselect(self, episode, description, rejected):
        return Proposal(episode.untried(rejected)[0])

    def ground(self, episode, description, frame):
        self.asked.append("ground")
        box = bounding_box(disc(episode.video[frame], BLUE if frame in self.wrong else RED), 1)
        return Grounding((Target(box),) if box else ())


class Follower(Tracker):
    """Follows the prompted colour until it vanishes or the backdrop changes, and then gives up.

    It slips to the blue disc so many frames after its last prompt.
    """

    def __init__(self, slip=LENGTH):
        self.slip, self.prompts, self.scores = slip, [], {}

    def start(self, video):
        self.video, self.colours = video, {}
        return self

    def prompt(self, frame, targets):
        x, y = map(int, targets[1].box.center)
        self.colours[frame] = tuple(self.video[frame][y, x])
        return disc(self.video[frame], self.colours[frame])

    def track(self, video, prompts, encounters=()):
        self.prompts.append(prompts)
        return super().track(video, prompts)

    def sweep(self, start, frames):
        last, lost = start, False
        for frame in frames:
            if frame in self.colours:
                last, lost = frame, False
            picture = self.video[frame]
            mask = disc(picture, BLUE if abs(frame - last) > self.slip else self.colours[last])
            lost |= not mask.any() or picture[0, 0, 0] != self.video[last][0, 0, 0]
            yield frame, mask * (not lost)


RCOT_SEG = AgentLoop(presence=False, anchors=1, critic_rounds=0, planner=False)


def follow(video, query, policy, tracker, loop, given=None):
    run = Run(policy, Episode(video, query, video.sample(6)), tracker=tracker, coarse=given)
    trace, masks = run_loop(loop, run, {})
    masks = masks or rcot.Masks(video)
    return replace(trace, visible=masks.visible()), masks


def run(video, policy=None, tracker=None, given=None, steps=None, **changes):
    policy, steps = policy or Looker(), replace(steps or AgentLoop(), **changes)
    trace, masks = follow(video, "the red disc", policy, tracker or Follower(), steps, given)
    ious = rcot.metrics.j_and_f([disc(frame) > 0 for frame in video], masks)[0]
    return trace, [frame for frame, iou in enumerate(ious) if iou < 0.7]


def test_tracks_that_agree_trouble_nobody(tmp_path):
    policy, tracker = Looker(), Follower()
    trace, wrong = run(film(tmp_path), policy, tracker)
    assert (trace.outcome, trace.anchors, wrong) == ("found", [2, 10, 22], [])
    assert policy.asked.count("verify") == policy.asked.count("ground") == 6
    assert {choice.source for choice in trace.choices} == {"propagated"} and not trace.critiques
    assert [f for c in trace.choices for f in range(c.first, c.last + 1)] == list(range(LENGTH))
    (prompts,) = tracker.prompts
    assert all(own[1].box.contains(own[1].point) for own in prompts.values())


def test_an_absent_target_ends_the_run(tmp_path):
    policy, tracker = Looker(), Follower()
    trace, wrong = run(film(tmp_path, red=lambda t: None), policy, tracker)
    assert (trace.outcome, trace.presence.present, wrong) == ("absent", False, [])
    assert "ground" not in policy.asked and not tracker.prompts


@pytest.mark.parametrize("odd", [2, 22])
def test_a_frame_that_disagrees_is_no_anchor_even_the_keyframe(tmp_path, odd):
    video = film(tmp_path)
    trace, wrong = run(video, Looker(wrong=[odd]))
    assert odd not in (*trace.anchors, trace.keyframe) and not wrong
    assert "colours" in next(s.reason for s in trace.sightings if s.frame == odd)
    assert run(video, Looker(wrong=[odd]), screening=False)[1]


def test_a_look_alike_that_jumps_is_no_anchor(tmp_path):
    trace, _ = run(film(tmp_path, red=lambda t: (130, 90) if t == 22 else (30 + t, 30)))
    assert 22 not in trace.anchors and "jumped" in trace.sightings[-1].reason


@pytest.mark.parametrize(
    "scene",
    [
        {"red": lambda t: (30, 30) if t < 8 else (130, 80) if t >= 14 else None},
        {
            "red": lambda t: (30, 30) if t < 14 else (130, 80),
            "backdrop": lambda t: 120 if t < 14 else 20,
        },
    ],
    ids=["hides", "cut"],
)
def test_a_lost_target_is_found_again(tmp_path, scene):
    video = film(tmp_path, **scene)
    assert run(video, steps=RCOT_SEG)[1] == list(range(14, LENGTH))
    assert not {22, 23} & set(run(video, steps=RCOT_SEG, anchors=3)[1])
    assert run(video)[1] == []


def test_the_critic_sends_drift_back_a_bounded_number_of_times(tmp_path):
    video = film(tmp_path)
    assert run(video, tracker=Follower(slip=12), steps=RCOT_SEG)[1] == list(range(15, LENGTH))
    trace, wrong = run(video, tracker=Follower(slip=12), anchors=1, planner=False)
    assert not wrong and [(c.round, c.last) for c in trace.critiques] == [(1, 22)]
    assert [s.round for s in trace.sightings if s.anchor] == [0, 1]
    for rounds in (1, 3):
        trace, _ = run(video, tracker=Follower(slip=0), anchors=1, critic_rounds=rounds)
        assert max(critique.round for critique in trace.critiques) == rounds


def test_the_planner_takes_the_coarse_mask_where_the_policy_prefers_it(tmp_path):
    trace, wrong = run(film(tmp_path), tracker=Follower(slip=12), anchors=1, critic_rounds=0)
    taken = [f for c in trace.choices if c.source == "coarse" for f in range(c.first, c.last + 1)]
    assert taken == list(range(17, 23)) and wrong == [15, 16, 23]
    assert all("disagree" in c.reason for c in trace.choices if c.source == "coarse")


def test_another_model_s_track_is_mended(tmp_path):
    video, policy = film(tmp_path), Looker()
    given = [255 * disc(frame, BLUE if t in (13, 14) else RED) for t, frame in enumerate(video)]
    given[20] = np.zeros_like(given[20])
    trace, wrong = run(video, policy, given=given, presence=False)
    assert not wrong and 14 not in trace.anchors and "scan" not in policy.asked
    assert sum("disagree" in choice.reason for choice in trace.choices) == 2
    assert run(video, given=[0 * mask for mask in given])[0].outcome == "absent"
    brief = [mask * (t == 4) for t, mask in enumerate(given)]
    assert run(video, given=brief, planner=False)[0].anchors == [4]


def test_a_track_in_two_pieces_is_two_objects(tmp_path, tiny_sam2):
    video = film(tmp_path)
    given = [disc(frame) | disc(frame, BLUE) for frame in video]
    options = {"coarse": given, "tracker": tiny_sam2, "anchors": 3, "frames": 6}
    trace = rcot.segment(video, "discs", policy=Looker(), **options).trace
    heights = {tuple(round(t.box.center[1]) for t in s.targets) for s in trace.sightings}
    assert heights in ({(30, 100)}, {(100, 30)})


def test_an_unreadable_sighting_is_recorded_and_never_taken_for_absence(tmp_path):
    trace, wrong = run(film(tmp_path), Looker(mute=[10]))
    assert not wrong and trace.sightings[2].reason == "gibberish"
    (tmp_path / "empty").mkdir()
    nothing = film(tmp_path / "empty", red=lambda t: None)
    for presence in (True, False):
        assert run(nothing, Looker(mute=[22]), presence=presence)[0].outcome == "failed"


def test_presence_can_be_another_policy_s_job_in_either_method(video, tiny_sam2, tmp_path):
    options = {"policy": scripted(), "presence_policy": scripted(REJECT), "tracker": tiny_sam2}
    result = rcot.segment(video, "a cow", method="agent-rvos", **options)
    (call,) = result.trace.calls
    assert (result.trace.outcome, call.step, len(call.frames)) == ("absent", "presence", 12)
    result.save(tmp_path)
    assert rcot.Trace.load(tmp_path / "trace.json").presence.reasoning == "it is hidden"
    options |= {"policy": scripted(SCAN, ACCEPT, BOX), "presence_policy": scripted(ACCEPT)}
    trace = rcot.segment(video, "the bar", **options).trace
    assert (trace.outcome, trace.settings["method"], trace.anchors) == ("found", "rcot-seg", [3])
    options["presence_policy"] = scripted("hm", "hm", "hm")
    result = rcot.segment(video, "the bar", **options)
    result.save(tmp_path, overwrite=True)
    assert result.trace.outcome == "failed" and not (tmp_path / "masks").exists()


def test_sa2va_s_file_as_the_coarse_track(tmp_path, tiny_sam2, server, capsys):
    video = film(tmp_path)
    masks = [coco.encode(np.asfortranarray(disc(frame))) for frame in video]
    masks = [{"size": each["size"], "counts": each["counts"].decode()} for each in masks]
    path = tmp_path / "results.json"
    path.write_text(
        json.dumps({"discs": {"0": {"exp": "The red disc.", "prediction_masks": masks}}})
    )
    command = ["--coarse", str(path), "--policy", server.url, "--tracker", tiny_sam2]
    command += ["--anchors", "2", "--out", str(tmp_path / "out")]
    assert main(["segment", str(video.path), "the red disc", *command]) == 0
    assert len(rcot.Trace.load(tmp_path / "out/trace.json").anchors) == 2
    assert main(["segment", str(video.path), "the blue disc", *command]) == 2
    assert "results.json has no masks for 'the blue disc'" in capsys.readouterr().err
    with pytest.raises(rcot.InputError, match="3 masks for the 24 frames"):
        rcot.segment(video, "it", policy=Looker(), coarse=[disc(video[0])] * 3)
    with pytest.raises(rcot.InputError, match="00000 is missing, or is not 160x128"):
        rcot.segment(video, "it", policy=Looker(), coarse=[np.ones((4, 4))] * LENGTH)


@pytest.mark.slow
def test_an_evaluation_takes_another_s_predictions(world, nano, tiny_sam2, tmp_path):
    options = {"split": "test", "limit": 2, "policy": nano, "tracker": tiny_sam2}
    rcot.evaluate("shapes", world, tmp_path / "first", **options)
    options |= {"method": "agent-rvos", "coarse": tmp_path / "first"}
    assert rcot.evaluate("shapes", world, tmp_path / "second", **options)["failed"] == 0
    traces = [rcot.Trace.load(path) for path in tmp_path.glob("second/traces/*/*.json")]
    assert [trace.settings["coarse"] for trace in traces] == ["given"] * 2
    with pytest.raises(rcot.InputError, match="other anchors"):
        rcot.evaluate("shapes", world, tmp_path / "second", anchors=2, **options)


@pytest.mark.parametrize("whole", [False, True], ids=["the tracker alone", "as on the hub"])
def test_sam3_tracks_as_its_own_code_does(tmp_path, whole):
    import torch
    from transformers import Sam3TrackerVideoModel, Sam3TrackerVideoProcessor

    name, frames = save_sam3(tmp_path / "sam3", whole), list(film(tmp_path))[:5]
    video, box = rcot.Video(save_frames(tmp_path / "five", frames)), [18, 18, 42, 42]
    ours = rcot.track(video, prompts={0: [box], 3: [box]}, tracker=name)
    model = Sam3TrackerVideoModel.from_pretrained(name)
    processor = Sam3TrackerVideoProcessor.from_pretrained(name)
    session = processor.init_video_session(video=np.stack(frames))
    with torch.inference_mode():
        for frame in (0, 3):
            processor.add_inputs_to_inference_session(session, frame, [1], input_boxes=[[box]])
            model(session, frame_idx=frame)
        outputs = list(model.propagate_in_video_iterator(session, start_frame_idx=0))
    for mask, output in zip(ours, outputs, strict=True):
        (theirs,) = processor.post_process_masks([output.pred_masks], [[128, 160]])
        assert np.array_equal(mask > 0, theirs[0, 0].numpy())
    assert any(0 < mask.mean() < 1 for mask in ours)
    with pytest.raises(rcot.InputError, match="only at exact"):
        rcot.track(video, keyframe=0, boxes=[box], tracker=name, quality="fast")


def test_the_viewer_shows_presence_anchors_and_choices(tmp_path, browser):
    video, steps = film(tmp_path), AgentLoop(anchors=1, critic_rounds=1)
    trace, masks = follow(video, "<b>red</b>", Looker(), Follower(slip=3), steps)
    rcot.Result(video, masks, trace).save(tmp_path / "out")
    page = browser.new_page()
    page.goto((tmp_path / "out/trace.html").as_uri())
    assert page.locator(".band.present").inner_text() == "present"
    assert page.locator(".star").count() == len(trace.anchors) == 2
    assert page.locator(".band.drift").count() == len(trace.critiques) == 1
    coarse = [choice for choice in trace.choices if choice.source == "coarse"]
    assert coarse[0].reason in page.locator(".band.coarse").first.get_attribute("title")
    assert coarse[0].reason in page.get_by_role("tabpanel").inner_text()
    page.locator(".star").last.click()
    assert page.locator(".readout").inner_text() == f"frame {trace.anchors[-1]}"


@pytest.mark.weights
def test_the_tracks_policy_s_presence_check(tmp_path, tiny_sam2):
    from skimage import data

    video = rcot.Video(save_frames(tmp_path / "cat", [data.cat()] * 2))
    options = {"method": "agent-rvos", "policy": "tracks", "tracker": tiny_sam2}
    asked = ("a tabby cat", "a black cat", "a horse")
    traces = [rcot.segment(video, query, **options).trace for query in asked]
    assert [trace.outcome for trace in traces] == ["found", "absent", "absent"]
    assert {call.step for call in traces[1].calls} == {"presence"} and traces[0].anchors == [0, 1]
    assert "Salesforce/blip-vqa-base" in traces[1].models
