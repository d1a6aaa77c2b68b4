import json
import math

import numpy as np
import pytest
from scipy import ndimage

import rcot
from rcot.metrics import j_and_f
from rcot.video.masks import read_mask


def plain_f(truth, prediction):
    """F from its definition, on the whole frame, by distances in place of dilation."""
    edges = []
    for mask in (truth, prediction):
        padded = np.pad(mask, ((0, 1), (0, 1)), "edge")
        edges.append(
            (mask != padded[:-1, 1:]) | (mask != padded[1:, :-1]) | (mask != padded[1:, 1:])
        )
    if not all(edge.any() for edge in edges):
        return float(edges[0].any() == edges[1].any())
    radius = math.ceil(0.008 * math.hypot(*truth.shape))
    p, r = (
        (ndimage.distance_transform_edt(~a)[b] <= radius).mean() for a, b in (edges, edges[::-1])
    )
    return 2 * p * r / (p + r) if p + r else 0.0


def test_f_equals_its_definition_on_random_blobs():
    rng = np.random.default_rng(0)
    noise = ndimage.gaussian_filter(rng.normal(size=(2, 60, 150, 260)), (0, 0, 14, 14))
    truth, prediction = noise[0] > 0.03, noise[0] + noise[1] / 3 > 0.03
    _, f = j_and_f(truth, prediction)
    assert f == pytest.approx([plain_f(*pair) for pair in zip(truth, prediction, strict=True)])
    assert f.std() > 0.05


def test_empty_full_and_half_overlapping_masks():
    empty, left, full = np.zeros((3, 100, 100), bool)
    left[:, :50], full[:] = True, True
    j, f = j_and_f([empty, empty, full, full, left], [empty, left, full, left, left * 255])
    assert j.tolist() == [1, 0, 1, 0.5, 1]
    assert f.tolist() == [1, 0, 1, 0, 1]


@pytest.mark.parametrize("shapes", [[(1, 4, 4), (1, 4, 5)], [(2, 4, 4), (1, 4, 4)], [(4, 4)] * 2])
def test_mismatched_shapes(shapes):
    with pytest.raises(ValueError):
        rcot.metrics.j_and_f(*map(np.ones, shapes))


def test_osvos_gets_its_official_scores(real_data):
    official = json.loads((real_data / "osvos/official_scores.json").read_text())
    assert len(official) == 8
    for key, scores in official.items():
        video, number = key.rsplit("_", 1)
        truth, prediction = (
            [read_mask(p) == int(number) for p in sorted((folder / video).glob("*.png"))[1:-1]]
            for folder in (real_data / "davis/Annotations/480p", real_data / "osvos")
        )
        j, f = j_and_f(truth, prediction)
        assert {"J": round(j.mean(), 4), "F": round(f.mean(), 4)} == scores, key
