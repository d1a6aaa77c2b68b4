import json
import shutil
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

import rcot
from rcot.policy.base import Turn
from rcot.policy.codec import FILE, Codec
from rcot.policy.custom import usual_frames
from rcot.policy.local import saved_codec
from rcot.policy.nano import parse_grounding
from rcot.policy.replies import Canvas, MalformedReply
from rcot.recipes import RCOT_SEG
from rcot.recipes.rcot_seg.samples import keep
from rcot.trace import Grounding
from rcot.train.model import TrainableModel

GRID = Canvas(32, 32, 224, 224)


@pytest.mark.parametrize("reasoning", [True, False])
@pytest.mark.parametrize(("model", "side"), [("nano", 112), ("tiny_qwen", 112), ("tiny_qwen", 224)])
def test_what_is_taught_earns_the_full_reward(request, taught, smoke, model, side, reasoning):
    student = TrainableModel(
        request.getfixturevalue(model), smoke.view.but(keyframe_side=side), reasoning
    )
    for task, reply in keep(taught):
        row = student.row(task, reply)
        text = row["completion"][0]["content"][0]["text"]
        assert ("<think>" in text) == ("think" in str(row["prompt"])) == reasoning
        if task.turn.step != "ground" or task.turn.frame in task.example.evidence:
            assert (
                min(RCOT_SEG.judge(task, text, student.policy).values()) > 0.9
            )  # boxes are rounded


def test_training_shows_the_model_what_the_loop_shows_it(nano, taught, smoke, monkeypatch):
    student, shown = TrainableModel(nano, smoke.view), []
    monkeypatch.setattr(student.chat, "reply", lambda message, _: shown.append(message) or "")
    for task, _ in taught[:6]:
        shown.clear()
        with pytest.raises(rcot.PolicyError):
            student.policy.ask(task.episode(), task.turn)
        row = student.row(task)
        assert row["prompt"] == student.chat.conversation(shown[0])
        assert row["images"] == [part for part in shown[0] if not isinstance(part, str)]


def test_nano_boxes():
    text = "<answer> big red square x1 y2 x5 y6 x3 y4 ; x0 y0 x32 y32 x9 y9 </answer>"
    first, second = parse_grounding(text, GRID).targets
    assert first == rcot.Target(rcot.Box(7, 14, 35, 42), (21, 28), "big red square")
    assert second.box == rcot.Box(0, 0, 224, 224)
    assert parse_grounding("<answer> [] </answer>", GRID).targets == ()


@pytest.mark.parametrize("answer", ["", "red x1 y2 x5", "x5 y2 x1 y6 x3 y4", "x1 y2 x5 y6 x3 y4 ;"])
def test_a_broken_nano_box_is_not_absent(answer):
    with pytest.raises(MalformedReply):
        parse_grounding(f"<answer> {answer} </answer>", GRID)


def test_a_sliver_at_the_edge_is_still_written_as_a_box():
    codec, sliver = Codec(language="nano"), rcot.Target(rcot.Box(223, 50, 224, 51))
    text = codec.write(Grounding((sliver,), "here"), None, GRID)
    assert codec.parse(text, None, Turn("ground"), GRID).targets[0].box.area > 0


def test_a_word_that_nano_does_not_know_is_named(nano, train):
    policy, episode = rcot.load_policy(nano), rcot.policy.Episode(train[0].open(), "The dog.", (1,))
    with pytest.raises(rcot.InputError, match="does not know the word 'dog'"):
        policy.scan(episode)


def test_a_codec_of_a_later_format_is_refused(nano, tmp_path):
    folder = shutil.copytree(nano, tmp_path / "model")
    (folder / FILE).write_text(json.dumps({"format": 2}))
    with pytest.raises(rcot.InputError, match=f"{FILE}: format"):
        rcot.load_policy(folder)


def test_only_a_codec_changes_the_number_of_frames_scanned(nano):
    own = SimpleNamespace(settings={"frames": "whatever a user's policy means by it"})
    assert (usual_frames(rcot.load_policy(nano)), usual_frames(own)) == (6, 12)


def test_a_model_downloaded_without_a_codec_needs_no_network(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    model = tmp_path / "models--some--vlm"
    (model / "snapshots" / ("a" * 40)).mkdir(parents=True)
    (model / "refs").mkdir()
    (model / "refs" / "main").write_text("a" * 40)
    assert saved_codec("some/vlm") == Codec()


def test_a_checkpoint_keeps_the_wording_that_it_was_trained_on(video, tmp_path):
    def offers_nothing(codec):
        episode = rcot.policy.Episode(video, "a dog", (1, 3))
        return "nothing" in codec.prompt(episode, Turn("scan"), GRID)[-1]

    Codec().save(tmp_path)
    assert offers_nothing(Codec.load(tmp_path / FILE))
    (tmp_path / FILE).write_text('{"format": 1, "language": "english"}')
    assert not offers_nothing(Codec.load(tmp_path / FILE))
