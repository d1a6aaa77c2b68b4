import json
import socket
import subprocess
import sys

import pytest
from scripted import ACCEPT, BOX, NOTHING, SCAN

from rcot import cli
from rcot.cli import main


@pytest.fixture
def segment(video, tmp_path, tiny_sam2, server):
    def segment(*options, path=video.path, query="the bar"):
        fixed = ["--out", tmp_path / "out", "--policy", server.url, "--tracker", tiny_sam2]
        return main([str(word) for word in ("segment", path, query, *fixed, *options)])

    return segment


@pytest.mark.parametrize(
    ("replies", "status", "outcome"),
    [
        ([SCAN, ACCEPT, BOX], 0, "found"),
        ([SCAN, ACCEPT, NOTHING], 0, "absent"),
        (["?"] * 3, 1, "failed"),
    ],
)
def test_exit_status(segment, server, tmp_path, capsys, replies, status, outcome):
    server.replies = replies
    assert segment() == status
    assert json.loads((tmp_path / "out/trace.json").read_text())["outcome"] == outcome
    assert f"{outcome}: " in "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("options", "arguments", "cause"),
    [
        ([], {"path": "no\nsuch.mp4"}, "no such.mp4: no such file"),
        ([], {"query": " \u200b "}, "the query is empty"),
        ([], {"query": "x" * 2001}, "the limit is 2000"),
        ([], {"query": "caf\udce9"}, "not valid UTF-8"),
        (["--quality", "best"], {}, "invalid choice"),
        (["--frames", "0"], {}, "frames must be 1 or more"),
        (["--timeout", "nan"], {}, "timeout"),
        (["--policy", "./no/such/folder"], {}, "cannot load the model ./no/such/folder"),
        (["--tracker", "./no/such/folder"], {}, "cannot load the model ./no/such/folder"),
        (["--policy", "localhost:8000"], {}, "starts with http"),
        (["--policy", "http://"], {}, "URL is not valid"),
        (["--out", __file__], {}, "is a file"),
    ],
)
def test_bad_input_gets_one_line(segment, tmp_path, capsys, options, arguments, cause):
    assert segment(*options, **arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_the_same_command_runs_again_and_another_asks_nothing(segment, server, capsys):
    server.replies = [SCAN, ACCEPT, NOTHING] * 3
    same = ["--quality", "draft", "--end", "3f"]
    assert segment(*same) == 0 and segment(*same) == 0
    assert segment(*same, "--max-rounds", "2") == 2 and len(server.requests) == 6
    assert "other settings (max_rounds)" in capsys.readouterr().err
    assert segment(*same, "--max-rounds", "2", "--overwrite") == 0


def test_a_server_that_is_down(segment, capsys):
    with socket.socket() as silent:  # holds the port, and listens to nobody
        silent.bind(("127.0.0.1", 0))
        assert segment("--policy", f"http://127.0.0.1:{silent.getsockname()[1]}/v1") == 2
    assert "is the server running?" in capsys.readouterr().err


def test_eval_then_score(davis, tmp_path, tiny_sam2, server, capsys):
    server.replies = [SCAN, ACCEPT, BOX, "?", "?", "?"]
    out, options = str(tmp_path / "out"), ["--policy", server.url, "--tracker", tiny_sam2]
    assert main(["eval", "ref-davis", str(davis), "--out", out, "--limit", "2", *options]) == 1
    assert "over 2 expressions" in capsys.readouterr().out
    assert main(["score", "ref-davis", str(davis), out, "--out", str(tmp_path / "score")]) == 0
    assert "2 expressions lack" in capsys.readouterr().err
    assert main(["score", "ref-davis", str(davis), out, "--out", out, "--split", "dev"]) == 2


@pytest.mark.parametrize(
    "arguments",
    [["--help"], ["segment", "missing.mp4", "it", "--out", "out"], ["ask", "missing.mp4", "why"]],
)
def test_help_and_early_errors_do_not_wait_for_torch(tmp_path, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "rcot", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stderr
    assert " rcot.cli" in imports and " torch" not in imports and "Traceback" not in imports


def test_the_command_leaves_triton_to_tidy_up_after_itself(monkeypatch):
    """If it cannot, version 3.9 prints pages of leaks."""
    monkeypatch.setitem(sys.modules, "triton", None)
    monkeypatch.setattr("gc.freeze", lambda: pytest.fail("it was frozen"))
    cli._skip_tidying()
