"""Random scripts, their truth, and the training on them."""

import numpy as np
import pytest
import torch

from rcot.data.scripts import truth
from rcot.data.scripts.questions import questions
from rcot.data.scripts.script import draw_script
from rcot.policy.tracks import steps
from rcot.policy.tracks.features import CLOCK
from rcot.policy.tracks.network import SHIPPED, load_motion, read
from rcot.policy.tracks.plan import EVENTS, Plan, Step
from rcot.policy.tracks.scene import centre
from rcot.runtime.errors import InputError
from rcot.train import motion


@pytest.fixture(scope="module")
def films():
    return list(motion.draw(np.random.default_rng(1), 30))


def test_the_ground_under_a_drawn_actor_moves_with_the_background():
    rng = np.random.default_rng(0)
    for _ in range(10):
        script = draw_script(rng, 12, aspects=(0.5, 2))
        is_upright = (script.each("lift") == 0) & (script.each("tilt") == 0)
        feet = np.dstack(
            [centre(script.boxes)[..., 0], script.boxes[..., 3], np.ones_like(is_upright)]
        )
        cameras = script.views[1:] @ np.linalg.inv(script.views[:-1])
        moved = np.einsum("tij,atj->ati", cameras, feet[:, :-1]) - feet[:, :-1]
        assert np.allclose(
            moved[..., :2][is_upright[:, :-1]], script.flow[:, 1:][is_upright[:, :-1]]
        )


def test_every_event_has_a_truth(films):
    for film in films:
        truths = truth.events(film.script)
        assert set(truths) == set(EVENTS)
        assert all(np.all((degrees >= 0) & (degrees <= 1)) for degrees, _ in truths.values())


def test_questions_have_the_answers_that_the_boxes_show(films):
    checked = set()
    for script, _, _ in films:
        for plan, targets in questions(script, Plan("animal"), Plan("person")):
            assert Plan.parse(str(plan)) == plan
            if str(plan) == "animal; exits left" and targets:
                assert centre(script.boxes[targets[0]])[:, 0].min() < 0
                checked.add("exits")
            if str(plan) == "animal; leftmost at end" and script.present[:, -1].all():
                assert centre(script.boxes[: script.lookalikes, -1])[:, 0].argmin() == targets[0]
                checked.add("leftmost")
    assert checked == {"exits", "leftmost"}


def test_the_shipped_model_agrees_with_scripts_that_it_never_saw(films):
    errors = []
    for script, scene, actors in films:
        weights = (np.array(actors) < script.lookalikes).astype(float)
        found = steps.event(Step("moves left"), scene, weights).probabilities
        errors += list(np.abs(found - truth.events(script)["moves left"].degrees[actors]))
    assert np.mean(errors) < 0.13


def test_training_repeats_and_its_model_can_be_used(tmp_path, films):
    path = tmp_path / "motion.safetensors"
    motion.train_motion(seed=3, scripts=10, epochs=1).save(path)
    again = motion.train_motion(seed=3, scripts=10, epochs=1)
    np.testing.assert_equal(load_motion(path).together, again.together.as_arrays())

    inputs = torch.randn(5, len(CLOCK), 54)
    outputs, time_logits = again.alone(inputs)
    trained = (outputs, torch.softmax(2 * time_logits, -1).numpy() @ CLOCK)
    np.testing.assert_allclose(read(load_motion(path).alone, inputs.numpy()), trained, atol=1e-5)

    scene = films[0].scene
    weights = np.ones(len(scene.tracks))
    own, shipped = (steps.event(Step("moves"), scene, weights, file) for file in (path, SHIPPED))
    assert not np.allclose(own.probabilities, shipped.probabilities)
    with pytest.raises(InputError, match="10 scripts"):
        motion.train_motion(scripts=0)
