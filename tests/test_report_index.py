"""What the index of a profile's reports says, and its notebooks' pages."""

import re

import nbformat
import pytest

from rcot.pipeline.gains import with_seeds
from rcot.pipeline.index import write_html, write_index
from rcot.runtime.io import write_json


def variant(seeds, gain=None, finding="not shown", figure="JF"):
    row = {figure: sum(seeds) / len(seeds), "seeds": dict(enumerate(seeds))}
    if gain is not None:
        row |= {"gain": gain, "gain_interval": [gain - 0.01, gain + 0.01], "finding": finding}
        row["claim"] = "it helps"
    return row


def index_of(folder, **reports):
    for name, figures in reports.items():
        write_json(folder / f"{name}.json", figures)
    return write_index(folder, {}).read_text(encoding="utf-8")


def test_a_gain_comes_with_the_scores_of_the_seeds_that_it_is_over():
    rows = with_seeds(
        {
            "full": variant([0.6, 0.7]),
            "one": variant([0.62], -0.02),
            "two": variant([0.5] * 2, 0.15),
        }
    )
    assert (rows["one"]["shared_seeds"], rows["one"]["compared"]) == (1, pytest.approx([0.62, 0.6]))
    assert rows["two"]["shared_seeds"] == 2 and "compared" not in rows["two"]


def test_the_index_says_what_a_finding_rests_on(tmp_path):
    variants = {
        "full": variant([0.8, 0.9]),
        "sft": variant([0.7, 0.8], 0.1, "holds"),
        "rejection": variant([0.75], 0.05, "holds"),
        "oracle": variant([0.95, 0.95], -0.1, "reversed"),
    }
    recipes = {
        "grpo": variant([0.6], figure="accuracy"),
        "videorft": variant([0.78], 0.18, "holds", "accuracy"),
    }
    videorft = {"full": variant([0.78], figure="accuracy")}
    videorft["sft"] = variant([0.785], -0.005, figure="accuracy")
    page = index_of(
        tmp_path,
        ablations={"variants": variants},
        recipes={"variants": recipes},
        videorft_ablations={"variants": videorft},
    )
    findings = dict(re.findall(r"(?s)<li><b>(.*?)</b>(.*?)(?=<li>|</ul>)", page))
    assert "one training seed" in findings["Does GRPO beat rejection sampling?"]
    assert "one training seed" not in findings["Does GRPO add to SFT?"]
    assert "the gain is the cold start's" in findings["Does VideoRFT beat plain GRPO on questions?"]
    assert "0.750 against 0.800" in page
    oracle = re.search(r"<tr><td><b>oracle.*", page)[0]
    assert "upper bound" in oracle and "reversed" not in oracle


def test_the_index_links_causes_to_traces_and_plots_confidence(tmp_path):
    causes = {"poor mask": {"count": 3, "meaning": "Why", "trace": 2}}
    calibration = [{"confidence": 0.9, "accuracy": 0.8, "count": 5}]
    sets = {"<mine>": {"found_precision": 0.875, "calibration": calibration}}
    page = index_of(tmp_path, eval_by_kind={"causes": causes}, benchmarks={"benchmarks": sets})
    assert '<a href="traces/2.html">poor mask</a>: <b>3</b>' in page
    assert "0.875" in page and "data:image/svg+xml" in page and "<mine>" not in page


def test_a_notebooks_equations_need_no_network(tmp_path):
    text = "If $a < b$:\n\n$$\\frac{a}{\\text{J\\&F}}$$\n\nBroken: $\\left( x^$. Code: `$HOME$`."
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(text)])
    nbformat.write(notebook, tmp_path / "maths.ipynb")
    write_html(tmp_path / "maths.ipynb")
    page = (tmp_path / "maths.html").read_text(encoding="utf-8")
    assert page.count("<math") == 2 and "<mfrac>" in page and "<mo>&lt;</mo>" in page
    assert "\\left( x^</code>" in page and "<code>$HOME$</code>" in page
    assert "<mtext>J&amp;F</mtext>" in page
    assert not re.search(r'<(script|link)[^>]*="http', page)
