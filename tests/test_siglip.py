import numpy as np
import pytest
import torch
from skimage import data

import rcot
from rcot.policy.siglip import SIGLIP, Siglip
from rcot.runtime.quantize import Rounded, RoundedByRow


def test_one_large_token_does_not_round_the_others_away():
    errors = {}
    for kind in (Rounded, RoundedByRow):
        torch.manual_seed(0)
        tokens = torch.randn(1, 20, 16)
        tokens[0, 0] *= 1000
        with torch.no_grad():
            layer = kind(torch.nn.Linear(16, 8))
            exact = layer(tokens)
            layer.fix()
            errors[kind] = (layer(tokens) - exact)[0, 1:].abs().max()
    assert 0 < errors[RoundedByRow] < 0.05 and errors[Rounded] > 0.5


def test_a_folder_that_is_not_siglip_is_refused(tmp_path):
    with pytest.raises(rcot.InputError, match="cannot load the model"):
        Siglip(str(tmp_path))


@pytest.mark.weights
def test_the_logits_are_the_stock_ones_and_are_cached(tmp_path, monkeypatch):
    from transformers import AutoModel, AutoProcessor

    monkeypatch.setattr("platformdirs.user_cache_dir", lambda name: str(tmp_path))
    monkeypatch.setenv("RCOT_CACHE_MB", "1")
    picture = data.immunohistochemistry()[:300]  # it is not among the calibration's
    texts = ["Stained cells, under a microscope", "a dog"]
    padded = {"padding": "max_length", "max_length": 64, "return_tensors": "pt"}
    inputs = AutoProcessor.from_pretrained(SIGLIP)(images=picture, text=texts, **padded)
    with torch.no_grad():
        stock = AutoModel.from_pretrained(SIGLIP)(**inputs).logits_per_image.numpy()

    first = Siglip(SIGLIP)
    logits = first.logits(first.embed([picture]), texts)
    assert logits == pytest.approx(stock, abs=0.05 if first.runtime == "torch" else 1.0)
    assert logits[0, 0] > logits[0, 1] + 5

    second = Siglip(SIGLIP)
    assert np.array_equal(second.logits(second.embed([picture]), texts), logits)
    assert not {"_vision_tower", "_text_tower"} & vars(second).keys()
