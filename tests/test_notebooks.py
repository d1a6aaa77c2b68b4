from pathlib import Path

import nbformat
import papermill
import pytest

import rcot

NOTEBOOKS = Path(__file__).parent.parent / "notebooks"


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.name)
def test_sources_have_parameters_and_no_outputs(path):
    assert papermill.inspect_notebook(path)
    assert not any(cell.get("outputs") for cell in nbformat.read(path, 4).cells)


@pytest.mark.weights
def test_the_quickstart_finds_the_cat(tmp_path, nano):
    executed = papermill.execute_notebook(
        NOTEBOOKS / "00_quickstart.ipynb",
        tmp_path / "executed.ipynb",
        {"out": str(tmp_path), "checkpoint": nano},
        cwd=tmp_path,
        progress_bar=False,
    )
    outputs = [output for cell in executed.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 11
    assert any("frame 2: B → " in output.get("text", "") for output in outputs)
    assert any("frame 3: B → frame 7: A" in output.get("text", "") for output in outputs)
    trace = rcot.Trace.load(tmp_path / "trace.json")
    assert trace.settings["policy"]["kind"] == "tracks"  # the default without a GPU
    assert [target.label for target in trace.grounding.targets] == ["cat"]
    ((first, last),) = trace.visible
    assert 24 <= first <= 30 and last == 47


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.name)
def test_each_notebook_has_an_aim_an_equation_and_an_exercise(path):
    prose = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown"]
    assert "You will" in " ".join(prose[0].split()) and any("$$" in text for text in prose)
    assert "## Try this" in prose[-1]
