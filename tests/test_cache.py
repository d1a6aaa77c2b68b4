import shutil
import sqlite3

import pytest

from rcot.runtime.cache import cached


@pytest.mark.parametrize("size", [100, 100_000], ids=["in the database", "in a file"])
@pytest.mark.parametrize("kept", [0, 40, 90])
def test_an_entry_that_was_cut_short_is_made_again(size, kept, tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda name: str(tmp_path))
    monkeypatch.setenv("RCOT_CACHE_MB", "1")
    cached(["key"], lambda: ["first", "x" * size])

    for file in tmp_path.rglob("*.val"):
        file.write_bytes(file.read_bytes()[:kept])
    with sqlite3.connect(tmp_path / "cache.db") as database:
        database.execute("UPDATE Cache SET value = substr(value, 1, ?)", [kept])

    assert cached(["key"], lambda: "second") == "second"
    assert cached(["key"], lambda: "third") == "second"


def test_the_folder_can_be_deleted_while_a_program_runs(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda name: str(tmp_path / "cache"))
    monkeypatch.setenv("RCOT_CACHE_MB", "1")
    cached(["key"], lambda: "first")
    assert cached(["key"], lambda: "second") == "first"
    shutil.rmtree(tmp_path / "cache")
    assert cached(["key"], lambda: "third") == "third"
    assert cached(["key"], lambda: "fourth") == "third"
