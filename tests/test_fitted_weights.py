"""Fitting the `tracks` policy's weights, and using a folder of them."""

import colour_world
import numpy as np
import pytest
from clips import save_frames
from colour_world import BLUE, RED, film

import rcot
from rcot.eval.registry import BENCHMARKS
from rcot.policy.tracks.weights import FILE, Weights, shipped_weights
from rcot.train.weights import collect, fit


@pytest.fixture
def policy(server, monkeypatch):
    colour_world.install(monkeypatch)
    return rcot.load_policy(f"tracks:{server.url}")


@pytest.fixture
def examples(tmp_path):
    video = film(tmp_path, 4, lambda f: (RED, 50, 100), lambda f: (BLUE, 300, 100))
    save_frames(tmp_path / "data/videos/dogs", video)
    masks = [(frame == RED).all(axis=2) + 2 * (frame == BLUE).all(axis=2) for frame in video]
    save_frames(tmp_path / "data/masks/dogs", [mask.astype(np.uint8) for mask in masks])
    rows = ["video,id,query,objects,plan"]
    for number, (colour, target) in enumerate([("red", 1), ("blue", 2), ("green", "none")] * 2):
        rows.append(f"dogs,{number},{colour} dog {number},{target},animal: {colour} dog")
    (tmp_path / "data/train.csv").write_text("\n".join(rows))
    return BENCHMARKS["custom"].examples(tmp_path / "data", "train")


def test_weights_that_know_nothing_learn_to_choose_and_to_refuse(policy, examples):
    blank = shipped_weights().model_copy(update={"choice": {}, "presence": {}})
    samples = [each.with_weights(blank) for each in collect(policy, examples, looks=1)]

    def right(weights):
        return [each.is_right(each.with_weights(weights).search.chosen) for each in samples]

    assert sum(right(blank)) == 2
    assert all(right(fit(samples, blank)))
    with pytest.raises(rcot.InputError, match="some with no target"):
        fit([each for each in samples if each.hits], blank)


def test_a_folder_of_weights_is_used_and_recorded(policy, server, tmp_path):
    shipped_weights().model_copy(update={"sure_above": 0.5}).save(tmp_path)
    mine = rcot.load_policy(f"tracks:{server.url}", weights=tmp_path)
    assert mine.weights.sure_above == 0.5
    assert mine.settings["weights"] != policy.settings["weights"]

    (tmp_path / FILE).write_text(
        (tmp_path / FILE).read_text().replace('"format": 1', '"format": 9')
    )
    with pytest.raises(rcot.InputError, match=f"{FILE}.*format"):
        Weights.load(tmp_path)
