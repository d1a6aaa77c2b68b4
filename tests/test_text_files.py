"""A text file is read as it was written, or not at all."""

import json
import pickle

import pytest

from rcot import InputError
from rcot.data.custom import read_custom
from rcot.data.text import read_annotations, read_text, text_encoding
from rcot.data.truth import RleFile
from rcot.data.vqa.custom import read_custom_qa

OTHER_ENCODINGS = [
    ("кошка слева", "cp1251"),
    ("左の猫", "shift_jis"),
    ("żółty ptak", "cp1250"),
    ("le café", "cp1252"),
    ("the cup", "utf-16-le"),
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_needs_no_option(tmp_path, encoding):
    (tmp_path / "a.txt").write_text("кошка 猫", encoding)
    assert read_text(tmp_path / "a.txt") == "кошка 猫"


@pytest.mark.parametrize(("query", "encoding"), OTHER_ENCODINGS)
@pytest.mark.parametrize("name", ["queries", "questions", "questions in lines"])
def test_another_encoding_must_be_named(tmp_path, query, encoding, name):
    (tmp_path / "videos").mkdir()
    question = {"video": "v", "question": query, "answer": "x"}
    read, file, text = {
        "queries": (read_custom, "val.csv", f"video,query\nv,{query}\n"),
        "questions": (read_custom_qa, "val.csv", f"video,question,answer\nv,{query},x\n"),
        "questions in lines": (
            read_custom_qa,
            "val.jsonl",
            json.dumps(question, ensure_ascii=False),
        ),
    }[name]
    (tmp_path / file).write_text(text, encoding)
    with pytest.raises(InputError, match=f"{file}.*not utf-8.*--encoding"):
        read(tmp_path, "val")
    with text_encoding(encoding):
        assert read(tmp_path, "val")[0].query == query


def test_the_option_does_not_garble_a_file_that_states_its_encoding(tmp_path):
    (tmp_path / "marked.csv").write_text("é", "utf-8-sig")
    (tmp_path / "replies.json").write_text('["é"]', "utf-8")
    with text_encoding("cp1251"):
        assert read_text(tmp_path / "marked.csv") == "é"
        assert read_annotations(tmp_path / "replies.json", list) == ["é"]


def test_the_option_reaches_a_file_that_is_read_later(tmp_path):
    (tmp_path / "masks.json").write_text('{"é": []}', "cp1252")
    with text_encoding("cp1252"):
        file = RleFile(tmp_path / "masks.json")
    assert pickle.loads(pickle.dumps(file)).entries == {"é": []}


@pytest.mark.parametrize("encoding", ["klingon", "hex", ""])
def test_an_unknown_encoding(encoding):
    with pytest.raises(InputError, match="is unknown"), text_encoding(encoding):
        pass
