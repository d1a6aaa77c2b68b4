"""What counts as a change to saved work, and what does not."""

import sys
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from rcot.policy.custom import parts
from rcot.runtime.config import Semantic
from rcot.runtime.fingerprint import code_fingerprint, fingerprint
from rcot.runtime.revisions import identify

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


def test_a_docstring_does_not_count():
    documented = CELLS.replace("least=0):\n", 'least=0):\n    """How long it is."""\n')
    assert documented != CELLS and made(documented) == made(CELLS)


def test_a_file_counts_by_its_content_and_not_by_its_place(tmp_path):
    for name, text in {"a": "one", "b": "one", "c": "two"}.items():
        (tmp_path / name).write_text(text)
    a, b, c = (fingerprint([tmp_path / name]) for name in "abc")
    assert a == b != c


def test_a_file_that_a_function_writes_to_does_not_count(tmp_path):
    log = tmp_path / "log"

    def reward(attempt):
        log.write_text(attempt)

    before = fingerprint(reward)
    reward("a reply")
    assert fingerprint(reward) == before


POLICY = """
import collections, math, types

SYNONYMS = {"cup": ["mug"]}
calls = []

class Mine:
    ORDER = [1, 2]
    def __init__(self):
        self.words = []
        self.words.append("red")
        self.limits = {"left": 0.5}
        self.colours = {"blue"}
        self.queue = collections.deque([7])
        self.options = types.SimpleNamespace(top=3)
        self.prompt = "Look"
        self.squash = math.sin
        self.keyframe = 4
        self.cache, self.count, self.seen = {}, 0, collections.defaultdict(list)
    @classmethod
    def scale(cls):
        return 10
    def ground(self, run, query):
        calls.append(query)
        self.count += 1
        self.cache[query] = SYNONYMS.get(query)
        self.seen[query].append(self.count)
        run.draft.keyframe = self.keyframe
        return self.limits["left"]

make = Mine()
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('["mug"]', '["mug", "beaker"]'),
        ("[1, 2]", "[2, 1]"),
        ("return 10", "return 11"),
    ],
)
def test_a_changed_list_or_dict_of_a_policy_s_code_counts(old, new):
    assert made(POLICY.replace(old, new), code_fingerprint) != made(POLICY, code_fingerprint)


@pytest.mark.parametrize(
    "change",
    [
        "make.words.append('green')",
        "make.limits['left'] = 0.6",
        "make.colours.add('red')",
        "make.queue.append(8)",
        "make.options.top = 4",
        "make.prompt = 'See'",
        "make.squash = math.cos",
        "make.keyframe = 5",
    ],
)
def test_a_changed_attribute_of_a_policy_counts(change):
    assert made(POLICY + change, code_fingerprint) != made(POLICY, code_fingerprint)


def test_what_a_policy_notes_as_it_runs_does_not_count():
    use = "make.ground(types.SimpleNamespace(draft=types.SimpleNamespace()), 'cup')"
    assert made(POLICY + use, code_fingerprint) == made(POLICY, code_fingerprint)


def test_a_policy_s_slots_and_the_policies_in_its_lists_count():
    class Member:
        __slots__ = ("words",)

        def __init__(self, words):
            self.words = words

        def reply(self, message, max_new_tokens):
            return self.words[0]

    assert code_fingerprint(Member(["a"])) != code_fingerprint(Member(["b"]))
    vote = SimpleNamespace(members=[Member(["a"])], spare={"b": Member(["b"])})
    assert [each.words for each in list(parts(vote))[1:]] == [["a"], ["b"]]


def test_a_module_of_one_s_own_that_a_function_imports_counts(tmp_path, monkeypatch):
    def reward(attempt):
        from my_limits import LIMIT

        return LIMIT

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    prints = []
    for text in ("LIMIT = 1", "LIMIT = 1\nOTHER = 2", "LIMIT = 3"):
        (tmp_path / "my_limits.py").write_text(text)
        prints.append(fingerprint(reward))
        del sys.modules["my_limits"]
    assert prints[0] == prints[1] != prints[2]


def test_a_hub_model_and_an_adapter_on_it_count_by_its_revision(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    repository = tmp_path / "models--some--model"
    (repository / "refs").mkdir(parents=True)
    (tmp_path / "adapter").mkdir()
    (tmp_path / "adapter/adapter_config.json").write_text(
        '{"base_model_name_or_path": "some/model"}'
    )
    specs = ["some/model", "sam2:some/model", '{"model": "some/model"}', tmp_path / "adapter"]
    identities = []
    for commit in ("a" * 40, "b" * 40):
        (repository / "snapshots" / commit).mkdir(parents=True)
        (repository / "snapshots" / commit / "config.json").write_text("{}")
        (repository / "refs/main").write_text(commit)
        assert identify("some/model") == f"some/model@{commit}"
        identities += [*map(identify, specs), fingerprint(Semantic(model="some/model"))]
    assert len(set(identities)) == len(identities)
