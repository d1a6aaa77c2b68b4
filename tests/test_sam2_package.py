import numpy as np
import pytest
from clips import save_frames
from skimage import data

import rcot
from rcot.runtime.options import RunOptions


@pytest.mark.weights
def test_the_package_and_transformers_give_the_same_masks(tmp_path):
    pytest.importorskip("sam2")
    frames = (data.coffee()[:, left : left + 520] for left in (0, 20, 40))
    video = rcot.Video(save_frames(tmp_path / "pan", frames))
    cup, spoon = rcot.Target(rcot.Box(150, 15, 392, 305), (270, 140)), (303, 65, 405, 330)
    ours, theirs = (
        np.array(
            [*rcot.track(video, keyframe=1, boxes=[cup, spoon], quality="exact", tracker=name)]
        )
        for name in (RunOptions.tracker, f"sam2:{RunOptions.tracker}")
    )
    for number in (1, 2):
        a, b = ours == number, theirs == number
        assert ((a & b).sum(axis=(1, 2)) / (a | b).sum(axis=(1, 2)) > 0.99).all()


@pytest.mark.parametrize(("quality", "cause"), [("fast", "only at exact"), (None, "four sizes")])
def test_what_the_package_cannot_run(video, tiny_sam2, quality, cause):
    pytest.importorskip("sam2")
    with pytest.raises(rcot.InputError, match=cause):
        rcot.track(
            video, keyframe=0, boxes=[(1, 1, 9, 9)], quality=quality, tracker=f"sam2:{tiny_sam2}"
        )
