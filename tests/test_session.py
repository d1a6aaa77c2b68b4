import ast
import weakref
from pathlib import Path

import pytest
from clips import encode, numbered
from scripted import ACCEPT, BOX, SCAN, scripted

import rcot
from rcot.data.real import open_source
from rcot.tracking import load_tracker


def test_closing_a_session_frees_its_models_and_videos(tiny_sam2, tmp_path, monkeypatch):
    monkeypatch.setattr("rcot.policy._load", lambda *_: scripted(SCAN, ACCEPT, BOX))
    clip = encode(tmp_path / "clip.mp4", map(numbered, range(4)))
    with rcot.Session():
        result = rcot.segment(clip, "the bar", policy="some/model", tracker=tiny_sam2)
        loaded = [
            weakref.ref(load_tracker(tiny_sam2, None).network.model),
            weakref.ref(rcot.load_policy("some/model")),
            weakref.ref(open_source(clip, None)),
        ]
        assert all(reference() is not None for reference in loaded)
    assert [reference() for reference in loaded] == [None] * 3
    result.save(tmp_path / "out")
    assert rcot.Trace.load(tmp_path / "out").outcome == "found"


def test_each_session_loads_a_model_once(video, tiny_sam2, monkeypatch):
    from rcot.tracking import quick

    loads = []
    make = quick.QuickTracker
    monkeypatch.setattr(quick, "QuickTracker", lambda *a: loads.append(a) or make(*a))
    options = {"keyframe": 0, "boxes": [(0, 0, 9, 9)], "quality": "draft", "tracker": tiny_sam2}
    session = rcot.Session()
    rcot.default_session.close()

    counts = []
    for track in (session.track, session.track, rcot.track, rcot.track, session.track):
        track(video[:1], **options)
        counts.append(len(loads))
    assert counts == [1, 1, 2, 2, 2]

    rcot.default_session.close()
    session.track(video[:1], **options)
    rcot.track(video[:1], **options)
    assert len(loads) == 3


def test_an_error_leaves_the_session():
    with pytest.raises(rcot.InputError), rcot.Session():
        rcot.segment("no such file.mp4", "the bar")
    from rcot.runtime import keeping

    assert keeping._active[-1] is keeping.DEFAULT


def test_no_module_caches_a_model_or_a_video():
    """A new module-level cache must be listed here, which says that it holds neither."""
    harmless = {
        "queries._sections",
        "answers._scorer",
        "fingerprint._file_hash",
        "hub._reachable",
        "int8._has_vnni",
        "int8._openvino",
        "io._adapter",
        "leakage._look",
        "mask_images._davis_colour",
        "masks._rectangles",
        "page._environment",
        "picture._light",
        "queries._bank",
        "versions.versions",
    }
    caches = set()
    for path in Path(rcot.__file__).parent.rglob("*.py"):
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.FunctionDef):
                name, code = node.name, " ".join(map(ast.unparse, node.decorator_list))
            elif isinstance(node, ast.Assign):
                name, code = ast.unparse(node.targets[0]), ast.unparse(node.value)
            else:
                continue
            if "functools.cache" in code or "lru_cache" in code:
                caches.add(f"{path.stem}.{name}")
    assert caches <= harmless
