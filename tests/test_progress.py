"""Progress bars in a terminal, a notebook and a log. The tests set tqdm's clock."""

import io
import re
import sys
from types import SimpleNamespace

import pytest

from rcot.runtime.hub import announce
from rcot.runtime.progress import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


class NotebookStream(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(seconds=0)
    monkeypatch.setattr("tqdm.std.time", lambda: clock.seconds)
    return clock


def use_streams(monkeypatch, kind):
    out, err = kind(), kind()
    monkeypatch.setattr(sys, "stdout", out)
    monkeypatch.setattr(sys, "stderr", err)
    return out, err


def evaluate(clock):
    """Twelve videos of ten frames, at a second a frame."""
    frames = []
    with progress(desc="videos", total=12) as bar:
        for _ in range(12):
            for frame in progress(range(10), "tracking", delay=2, leave=False):
                clock.seconds += 1
                frames.append(frame)
            bar.update()
    assert frames == list(range(10)) * 12


def test_a_terminal_shows_nested_bars(monkeypatch, clock):
    out, err = use_streams(monkeypatch, Terminal)
    evaluate(clock)
    assert "tracking" in err.getvalue() and "5/12" in err.getvalue()
    assert out.getvalue() == ""


def test_a_notebook_shows_the_outer_bar_on_one_line(monkeypatch, clock):
    out, err = use_streams(monkeypatch, NotebookStream)
    evaluate(clock)
    assert out.getvalue().count("\n") == 1
    assert "5/12" in out.getvalue() and "tracking" not in out.getvalue()
    assert err.getvalue() == ""


def test_a_bar_shows_again_after_an_interrupted_one(monkeypatch, clock):
    out, _ = use_streams(monkeypatch, NotebookStream)
    interrupted = progress(range(3), "first")
    with pytest.raises(KeyboardInterrupt):
        for _ in interrupted:
            raise KeyboardInterrupt
    evaluate(clock)
    assert "12/12" in out.getvalue()


def test_a_log_gets_the_outer_bar_once_a_minute(monkeypatch, clock):
    out, err = use_streams(monkeypatch, io.StringIO)
    evaluate(clock)
    assert re.findall(r"(\d+)/12", err.getvalue()) == ["0", "6", "12", "12"]
    assert "tracking" not in err.getvalue()
    assert out.getvalue() == ""


def test_a_log_gets_nothing_of_a_brief_step(monkeypatch, clock):
    _, err = use_streams(monkeypatch, io.StringIO)
    for _ in progress(range(30), "tracking", delay=2, leave=False):
        clock.seconds += 1
    assert err.getvalue() == ""


def test_a_script_that_imports_ipykernel_is_not_a_notebook(monkeypatch, clock):
    monkeypatch.setitem(sys.modules, "ipykernel", SimpleNamespace())
    out, err = use_streams(monkeypatch, Terminal)
    announce("loading")
    evaluate(clock)
    assert out.getvalue() == ""
    assert err.getvalue().startswith("rcot: loading\n")


def test_a_notebook_gets_announcements_on_stdout(monkeypatch):
    out, _ = use_streams(monkeypatch, NotebookStream)
    announce("loading")
    assert out.getvalue() == "rcot: loading\n"
