import json
from types import SimpleNamespace

import numpy as np
import pytest

import bench
import rcot
from bench import cases, clips, queries, scores, segment, session, tracking
from bench.__main__ import main
from rcot.video import Played, to_and_fro


@pytest.mark.slow
def test_the_command_times_both_sides_and_compares_them(tiny_sam2, tmp_path, capsys):
    options = [
        "--tracker",
        tiny_sam2,
        "--frames",
        "3",
        "--only",
        "tracking",
        "objects",
        "queries",
        "grpo",
    ]
    main(["--out", str(tmp_path), *options])
    saved = json.loads((tmp_path / "bench.json").read_text())["rows"]
    rows = {row["work"]: row for row in saved if row["seconds"]}
    assert len(rows.keys() - {f"A frame at {tracking.FP32}"}) == 6
    clip = clips.find_clips(None, 3)[0]
    masks = rcot.track(Played(clip.frames), keyframe=0, boxes=[clip.box], tracker=tiny_sam2)
    measured = rows["A frame at balanced"]["details"]["balanced"][clip.name]
    assert measured == pytest.approx(clip.score(np.stack(list(masks)) > 0))
    assert rows["A frame at exact"]["agrees"] and rows["Four queries at exact"]["agrees"]
    assert rows["A GRPO step"]["details"]["gradient_error"] < 1e-4
    assert "3 encodings of 3 frames" in capsys.readouterr().out


@pytest.mark.parametrize(("agrees", "status"), [(True, 0), (None, 0), (False, 1)])
def test_the_command_fails_if_a_result_disagrees(agrees, status, tmp_path, monkeypatch):
    monkeypatch.setattr(scores, "measure", lambda _: [bench.Row("work", "peer", "", agrees=agrees)])
    assert main(["--out", str(tmp_path), "--frames", "2", "--only", "scores"]) == status


def test_a_wrong_result_is_called_one(tiny_sam2, tmp_path, monkeypatch):
    work = clips.Work(clips.find_clips(None, 2)[:1], tiny_sam2, tmp_path)
    right = tracking.ours
    monkeypatch.setattr(tracking, "ours", lambda *args: ~right(*args))
    monkeypatch.setattr("rcot.tracking.reuse.Store.kept", lambda _, key, encode: encode())
    monkeypatch.setattr(scores, "PEERS", {"other": ("json", lambda a, _: np.zeros((2, len(a))))})
    rows = [tracking.measure(work)[-2], *queries.measure(work), *scores.measure(work)]
    assert bench.table(rows).count("DISAGREE") == 3


def test_each_davis_object_is_one_clip(davis):
    found = clips.find_clips(str(davis), 3)
    assert [(clip.name, [*clip.box], len(clip.frames)) for clip in found] == [
        ("classic-car-1", [10, 10, 50, 40], 3),
        ("classic-car-2", [70, 50, 120, 90], 3),
    ]
    assert [to_and_fro(n, 3) for n in range(6)] == [0, 1, 2, 1, 0, 1]


def test_a_case_has_two_wordings_of_one_object_and_one_of_another(davis, tmp_path, monkeypatch):
    work = clips.Work(clips.find_clips(str(davis), 3), "", tmp_path, davis=str(davis))
    monkeypatch.setattr(cases, "SIZE", work.clips[0].frames.shape[2:0:-1])
    (case,) = cases.find_cases(work, tmp_path)
    assert len(rcot.Video(case.save(tmp_path))) == len(case.clip.truth) == 9
    assert case.other and len({case.query, case.reworded, case.other}) == 3


def test_a_quicker_command_with_worse_masks_disagrees():
    ours = {"rcot first": 10, "rcot further": 4, "rcot JF": 0.89}
    theirs = {"baseline first": 25, "baseline further": 16, "baseline JF": 0.9}
    first, further = segment._rows({name: {"dog": x} for name, x in (ours | theirs).items()})
    assert (first.ratio, first.agrees, further.ratio) == (2.5, False, 4)
    first, _ = segment._rows({name: {"dog": x} for name, x in ours.items()})
    assert (first.ratio, first.agrees) == (None, None)


def test_a_session_s_queries_are_timed_in_turn(tiny_sam2, video, tmp_path, monkeypatch):
    asked = []
    found = SimpleNamespace(trace=SimpleNamespace(prompts={0: [(8, 6, 60, 50)]}))
    monkeypatch.setattr(rcot, "segment", lambda _, query, **__: asked.append(query) or found)
    monkeypatch.setattr(session, "write_demo_clip", lambda _: video.path)
    monkeypatch.setattr(cases, "SIZE", (96, 64))
    same, new = session.measure(clips.Work(clips.find_clips(None, 2)[:1], tiny_sam2, tmp_path))
    assert asked == [*segment.WARM_UP, "the astronaut", "the person", "the cup"]
    assert same.ratio and new.ratio and list(same.details["tracking"]) == ["pan"]
