"""What counts as a change to saved work, and what does not."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from rcot.runtime.fingerprint import code_fingerprint, fingerprint
from rcot.runtime.sources import sources

CELLS = """
import numpy as np
from rcot import rewards

LIMIT = 60
WORDS = ["red"]
unrelated = 1

class Scale:
    factor = 2
    def __init__(self, by):
        self.by = by
    @property
    def value(self):
        return self.by * self.factor

scale = Scale(3)

def length(text, least=0):
    return max(len(text), least) + len(WORDS)

def make(folder):
    return [np.mean(length(word)) / LIMIT * scale.value + rewards.box_iou(1, 2) for word in folder]
"""


def made(text, how=fingerprint):
    exec(text, names := {"__name__": "__main__"})
    return how(names["make"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LIMIT = 60", "LIMIT = 61"),
        ('["red"]', '["blue"]'),
        ("factor = 2", "factor = 4"),
        ("Scale(3)", "Scale(4)"),
        ("by * self", "by + self"),
        ("least=0", "least=1"),
        ("max(len", "min(len"),
        ("np.mean", "np.sum"),
        ("box_iou", "box_score"),
    ],
)
def test_an_edit_to_anything_that_a_function_uses_counts(old, new):
    assert old in CELLS and made(CELLS.replace(old, new)) != made(CELLS)


def test_comments_layout_and_other_variables_do_not():
    edited = "# a note\n\n" + CELLS.replace("unrelated = 1", "unrelated = 2")
    assert made(edited) == made(CELLS)


def test_data_counts_by_its_content():
    @dataclass
    class Holder:
        value: object

    values = [
        np.arange(3),
        np.arange(4),
        pd.DataFrame({"a": [1]}),
        pd.DataFrame({"a": [2]}),
        {1, 2},
    ]
    assert len({fingerprint(Holder(value)) for value in values}) == len(values)
    assert fingerprint([np.arange(3), {2, 1}]) == fingerprint([np.arange(3), {1, 2}])


def test_code_that_has_run_is_still_the_same_code():
    seen, count = [], 0

    def loop(run):
        nonlocal count
        seen.append(count := count + 1)

    before = code_fingerprint(loop)
    loop(None)
    assert code_fingerprint(loop) == before
    assert made(CELLS.replace("60", "61"), code_fingerprint) != made(CELLS, code_fingerprint)


def test_a_project_s_own_modules_are_followed(tmp_path, monkeypatch):
    def listed(inner):
        (tmp_path / "inner.py").write_text(textwrap.dedent(inner))
        return sources(["outer"])

    monkeypatch.chdir(tmp_path)
    (tmp_path / "outer.py").write_text(
        "import json, rcot\ndef f():\n    import inner\n    rcot.Box"
    )
    first = listed("x = 1")
    assert {"outer", "inner", "rcot.trace"} < first.keys() and "json" not in first
    assert not any(name.startswith("rcot.render") for name in first)
    assert listed('"""A docstring."""\nx  =  1  # and a comment') == first != listed("x = 2")
