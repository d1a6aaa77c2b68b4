"""Several queries in one process: from a file, or typed at a prompt."""

import io

import pytest
from beliefs import PLAN, use_box_tracker
from results import clip

import rcot
from rcot.cli import main
from rcot.cli.queries import read_queries

QUERIES = ["the café's cup, on the left", 'the "big" one', "#3 of the 2.5 m cups"]
QUOTED = ['"the café\'s cup, on the left"', '"the ""big"" one"', "#3 of the 2.5 m cups"]


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("q.txt", "\r\n".join(QUERIES), "utf-8-sig"),
        ("q.txt", "\r\n".join(QUOTED) + "\r\n\r\n", "utf-16"),
        ("q", "# Cups\n\n" + "\r".join(f" {query}\t" for query in QUERIES), "utf-8"),
        ("q.md", "```text\n" + "".join(f"- {query}\n" for query in QUERIES) + "```", "utf-8"),
        ("q.txt", "".join(f"{n}. {query}\n" for n, query in enumerate(QUERIES, 1)), "utf-8"),
        ("q.csv", "Cups\nid;Query\n" + "".join(f"7;{query}\n" for query in QUOTED), "utf-8-sig"),
        ("q.csv", "query\n" + "\n".join(QUOTED), "utf-8"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert read_queries(tmp_path / name) == QUERIES


def test_quotes_that_are_part_of_a_query_stay(tmp_path):
    (tmp_path / "q.txt").write_text('"Rex" but not "Fido"')
    assert read_queries(tmp_path / "q.txt") == ['"Rex" but not "Fido"']


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("q.txt", b"\n \n", "q.txt has no queries"),
        ("q.txt", b"it\ncaf\xe9", "line 2: the text is not utf-8"),
        ("q.txt", b"it\n" + b"x" * 2001, "line 2: the query has 2001 characters"),
        ("q.csv", b"the cup\n", "must name the columns query"),
        ("q.rtf", b"{\\rtf1 the cup}", "save it as plain text"),
    ],
)
def test_a_file_that_cannot_be_read(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(rcot.InputError, match=cause):
        read_queries(tmp_path / name)


@pytest.fixture
def command(tmp_path, monkeypatch):
    use_box_tracker(monkeypatch)
    monkeypatch.chdir(tmp_path)
    clip(tmp_path / "cups")

    def command(*words, typed="", video="cups"):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return main(["segment", video, *words, "--out", "out", "--policy", "beliefs:Believer"])

    return command


def saved():
    return [(each.trace.query, each.trace.scan.plan) for each in rcot.Result.load("out")]


def test_a_files_queries_follow_those_of_the_command_line(command, tmp_path):
    (tmp_path / "q.txt").write_bytes("the café\n".encode("cp1252"))
    assert command("the cup", "--queries", "q.txt", "--encoding", "cp1252") == 0
    assert saved() == [("the cup", PLAN), ("the café", PLAN)]


def test_typed_queries_join_the_folder_and_a_bad_line_loses_nothing(command, capsys):
    assert command("the cup") == 0 and main(["runner-up", "out"]) == 0
    typed = "a giraffe\n\nplan: wibble\nplan: animal\nrefuse this\nthe left cup\n"
    assert command("--interactive", typed=typed) == 2
    queries = ["the cup", "a giraffe", "a giraffe", "the left cup"]
    assert saved() == list(zip(queries, [PLAN, PLAN, "animal", PLAN], strict=True))
    assert rcot.Result.load("out")[0].trace.taken_runner_up
    printed = capsys.readouterr()
    assert "the plan cannot be read" in printed.err and "not English" in printed.err
    assert printed.out.endswith("rcot runner-up out --query 4\n")


def test_the_prompt_does_not_open_on_another_videos_folder(command, tmp_path, capsys):
    clip(tmp_path / "other", [5, 6, 7])
    assert command("the cup", video="other") == 0
    assert command("--interactive", typed="the cup\n") == 2
    assert "on another video" in capsys.readouterr().err
    assert command("--interactive", "--overwrite", typed="one\ntwo\n") == 0
    assert saved() == [("one", PLAN), ("two", PLAN)]


def test_a_query_may_follow_an_option(command):
    assert command("--frames", "3", "the cup", "a giraffe") == 0
    assert [query for query, _ in saved()] == ["the cup", "a giraffe"]


def test_some_query_is_needed(command, capsys):
    assert command() == 2
    assert "--queries FILE" in capsys.readouterr().err
