"""What rcot may remove or replace."""

import itertools
import shutil
from dataclasses import replace

import pytest

from rcot.runtime import output as rule
from rcot.runtime.errors import InputError
from rcot.runtime.output import Output

FIRST = {"masks/0.png": "a", "masks/1.png": "b", "last.json": '{"format": 1}'}
SECOND = {"masks/1.png": "c", "masks/2.png": "d", "last.json": '{"format": 1} '}


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def save(output, files):
    with output.replacing() as staging:
        put(staging, files)


def shown(folder):
    files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
    return {name: path.read_text() for name, path in files.items() if name[0] != "."}


@pytest.fixture
def output(tmp_path):
    output = Output(tmp_path, ["masks", "page.html", "last.json"], run={"query": ("a cup",)})
    save(output, FIRST)
    return output


def test_the_same_run_replaces_its_own_files_and_no_others(output, tmp_path):
    others = {"masks/clip/0.png": "drawn", "masks/.DS_Store": "finder", "notes.txt": "mine"}
    put(tmp_path, others)
    save(output, SECOND)
    assert shown(tmp_path) == SECOND | others
    replace(output, overwrite=True).remove()
    assert shown(tmp_path) == others


@pytest.mark.parametrize("name", ["masks/2.png", "masks/2.PNG", "masks/2.png/x", "page.html"])
def test_a_foreign_file_in_the_way_stops_even_overwrite(output, tmp_path, name):
    put(tmp_path, {name: "mine"})
    with pytest.raises(InputError, match="not from an earlier rcot run"):
        save(replace(output, overwrite=True), SECOND)
    assert shown(tmp_path) == FIRST | {name: "mine"}


def test_an_edited_file_needs_overwrite(output, tmp_path):
    put(tmp_path, {"masks/0.png": "painted"})
    with pytest.raises(InputError, match=r"0.png was changed .* --overwrite"):
        output.check()
    save(replace(output, overwrite=True), SECOND)
    assert shown(tmp_path) == SECOND


def test_another_run_needs_overwrite(output, tmp_path):
    other = replace(output, run={"query": ["a dog"]})
    with pytest.raises(InputError, match=r"other query; .* --overwrite"):
        save(other, SECOND)
    assert shown(tmp_path) == FIRST
    save(replace(other, overwrite=True), SECOND)
    assert shown(tmp_path) == SECOND


def test_an_input_is_safe_by_any_spelling(output, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "masks")
    with pytest.raises(InputError, match="is an input"):
        replace(output, inputs=[tmp_path / "link/0.png"], overwrite=True).remove()
    assert shown(tmp_path) == FIRST


def test_files_without_a_record_are_backed_up(output, tmp_path):
    shutil.rmtree(tmp_path / rule.RECORDS)
    save(replace(output, wrote=lambda path: True), SECOND)
    backup = {f"rcot-backup/1/{name}": text for name, text in FIRST.items()}
    assert shown(tmp_path) == SECOND | backup


def test_a_folder_is_removed_by_the_records_of_its_parts(tmp_path):
    for name in ("a", "b"):
        save(Output(tmp_path, [f"masks/{name}"]), {f"masks/{name}/0.png": name})
    put(tmp_path, {"masks/a/notes.txt": "mine"})
    Output(tmp_path, ["masks"]).remove()
    assert shown(tmp_path) == {"masks/a/notes.txt": "mine"}


@pytest.mark.parametrize("moves", range(10))
def test_a_kill_during_the_swap_loses_nothing(output, tmp_path, monkeypatch, moves):
    move, count = shutil.move, itertools.count()

    def move_until_killed(*paths):
        if next(count) == moves:
            monkeypatch.setattr(rule, "settle", lambda folder: None)  # nothing is cleared up
            raise KeyboardInterrupt
        move(*paths)

    monkeypatch.setattr(shutil, "move", move_until_killed)
    with pytest.raises(KeyboardInterrupt):
        save(output, SECOND)
    monkeypatch.undo()
    assert shown(tmp_path) == FIRST or "last.json" not in shown(tmp_path)
    output.check()
    assert shown(tmp_path) == FIRST
