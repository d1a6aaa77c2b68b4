from pathlib import Path

import pytest

from rcot import InputError
from rcot.runtime.config import load_params

PARAMS = Path(__file__).parent.parent / "params.yaml"
TEXT = PARAMS.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "    rollouts: 4",
            "    rolouts: 4",
            "smoke.grpo.rolouts: there is no such setting; is it rollouts",
        ),
        ("    rollouts: 4", "    rollouts: many", "smoke.grpo.rollouts: .*integer.*not 'many'"),
        ("    rollouts: 4", "    rollouts: true", "smoke.grpo.rollouts: a number is needed"),
        ("    rollouts: 4", "    rollouts: 1", "smoke.grpo.rollouts: .* 2, not 1"),
        ("    rollouts: 4\n", "", "smoke.grpo.rollouts: Field required"),
        ("    rollouts: 4", "    rollouts: 4\n    rollouts: 5", r"line \d+: .*duplicate key"),
        ("    rollouts: 4", "\trollouts: 4", r"line \d+"),
        ("quality: draft}", "quality: daft}", "smoke.eval.tracker: unknown quality 'daft'"),
        ("scan_side: 56", "scan_side: 60", "smoke.view.scan_side: .*multiple of 28"),
        ("optimizer: muon", "optimizer: sgd", "laptop.sft.optimizer: .*'adamw' or 'muon'"),
        ("profile: laptop", "profile: lapotp", "no profile 'lapotp'; choose from laptop, lesson"),
        ("{train: 6,", "{train: [],", "smoke.data.train: list one dataset or more"),
        ("{train: 6,", "{train: 0,", "smoke.data.train: .*1, not 0"),
        ("weight: 2}", "wieght: 2}", "paper.data.train.0.wieght: there is no such setting"),
        ("processes: 8", "processes: 3", r"paper: compute.processes \(3\) must divide"),
        ("teacher: masks", "teacher: templates", "smol: cot.teacher: templates need an event log"),
        ("teacher: masks", "teacher: masks, errors: 0.1", "smol.cot: only the templates"),
        ("12, errors: 0.1", "12, errors: 10", "smoke.cot.errors: .* 1, not 10"),
        ("{train: 3,", "{hops: true, train: 3,", "smoke.qa: data.hops is for segmentation"),
        ("profile: laptop", "profil: laptop", "no `profile:` line"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    assert old in TEXT
    (path := tmp_path / "params.yaml").write_text(TEXT.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=f"params.yaml.*{message}"):
        load_params(path)


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("1.0e-", "1e-").encode(),
    ],
    ids=["BOM", "UTF-16", "CRLF", "1e-3"],
)
def test_the_file_as_people_save_it(tmp_path, data):
    (path := tmp_path / "params.yaml").write_bytes(data)
    assert load_params(path) == load_params(PARAMS)


def test_a_profile_extends_another(tmp_path):
    more = (
        "mine: {extends: laptop, grpo: {steps: 7}, agent: null}\nours: {extends: mine, seed: 3}\n"
    )
    (path := tmp_path / "params.yaml").write_text(TEXT + more, encoding="utf-8")
    laptop, ours = (load_params(path, name).profile for name in ("laptop", "ours"))
    assert ours == laptop.but(grpo=laptop.grpo.but(steps=7), agent=None, seed=3)
    for parent, cause in (("ours", "leads back to it"), ("nobody", "no such profile")):
        path.write_text(TEXT + more.replace("laptop", parent), encoding="utf-8")
        with pytest.raises(InputError, match=cause):
            load_params(path)
    path.write_text("profile: " + "[" * 600 + "]" * 600)
    with pytest.raises(InputError, match="not YAML"):
        load_params(path)
