"""The demo clips and the drawn datasets replace only their own kind."""

import pytest
from clips import encode, numbered

import rcot
from rcot.data.demo import write_cups_clip
from rcot.data.shapes.dataset import write_world
from rcot.data.shapes.questions import write_questions


def test_a_demo_clip_replaces_itself_and_no_other_video(tmp_path):
    for _ in range(2):
        assert len(rcot.Video(write_cups_clip(tmp_path / "demo.mp4"))) == 36
    mine = encode(tmp_path / "mine.mp4", map(numbered, range(3)))
    with pytest.raises(rcot.InputError, match=r"mine\.mp4 is not from an earlier rcot run"):
        write_cups_clip(mine)
    assert len(rcot.Video(mine)) == 3


@pytest.mark.parametrize("write", [write_world, write_questions])
def test_a_drawn_dataset_replaces_itself_and_no_other(write, tmp_path):
    for count in (1, 2):
        write(tmp_path, {"train": count}, seed=0)
    assert len((tmp_path / "train.jsonl").read_text().splitlines()) == 2
    (tmp_path / "val.jsonl").write_text('{"video": "mine.mp4"}\n')
    with pytest.raises(rcot.InputError, match=r"val\.jsonl is not a drawn"):
        write(tmp_path, {"train": 1, "val": 1}, seed=0)
    assert "mine" in (tmp_path / "val.jsonl").read_text()
    assert len((tmp_path / "train.jsonl").read_text().splitlines()) == 2
