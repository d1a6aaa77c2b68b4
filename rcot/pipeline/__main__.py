"""The commands of dvc.yaml.

`python -m rcot.pipeline` checks params.yaml. With STAGE PROFILE, it runs that stage's notebook.
With `sources`, it hashes each notebook's code and what its settings name, for DVC to watch.
With `extras`, it runs the notebooks that are no stage, and adds them to the report.
"""

import errno
import json
import logging
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from rcot.pipeline.index import write_html, write_index
from rcot.pipeline.readiness import later_lacks, require_ready
from rcot.pipeline.sources import write_sources
from rcot.pipeline.spec import find_root
from rcot.pipeline.stage import Skipped, Stage
from rcot.runtime.config import load_params
from rcot.runtime.errors import InputError
from rcot.runtime.io import write_text

WIDGET = "application/vnd.jupyter.widget-view+json"


def main(arguments: list[str]) -> int:
    try:
        if arguments == ["sources"]:
            os.chdir(find_root())
            write_sources()
            return 0
        if arguments == ["extras"]:
            stage = Stage("data")
            paths = sorted(stage.notebook.parent.glob("*.ipynb"))
            extras = [path for path in paths if path.name not in stage.notebooks.values()]
            return max((_execute(stage, path) for path in extras), default=0)
        if len(arguments) not in (0, 2):
            raise InputError("give a stage and a profile, or nothing to check params.yaml alone")
        if arguments:
            return _execute(Stage(*arguments))
        root = find_root()
        os.chdir(root)
        params = load_params(root / "params.yaml")
        require_ready(params.name, params.profile, root / "runs" / params.name)
        for lack in later_lacks(params.profile):
            print(f"rcot: the question-answering recipes cannot run yet: {lack}", file=sys.stderr)
        return 0
    except Skipped as skipped:
        return _skip(skipped)
    except (InputError, OSError) as error:
        print(f"rcot: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("rcot: interrupted; run it again to go on", file=sys.stderr)
        return 130


def _skip(skipped: Skipped) -> int:
    """DVC wants every output, so a note stands in for each that no earlier run has left."""
    import nbformat

    note = f"Skipped: {skipped}."
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(note, id="note")])
    texts = {".ipynb": nbformat.writes(notebook), ".json": json.dumps({"format": 1, "note": note})}
    for out in skipped.outs:
        if not out.exists():
            write_text(out if out.suffix else out / "skipped.txt", texts.get(out.suffix, note))
    print(note)
    return 0


def _execute(stage: Stage, extra: Path | None = None) -> int:
    """The stage's notebook; or an `extra` one, which runs as it does in JupyterLab."""
    import nbformat
    import papermill
    from traitlets.config import Config

    os.environ |= {"TQDM_DISABLE": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    logging.getLogger("papermill").setLevel(logging.ERROR)
    source = extra or stage.notebook
    report = stage.reports / source.name
    draft = stage.runs / source.name
    stage.runs.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix="rcot-") as private:
            # A socket file, where the default TCP port is open to the machine's other users.
            kernel = {"transport": "ipc", "ip": f"{private}/kernel"} if os.name == "posix" else {}
            papermill.execute_notebook(
                source,
                draft,
                {} if extra else {"profile": stage.profile},
                cwd=extra.parent if extra else stage.root,
                progress_bar=False,
                stdout_file=sys.stdout,
                config=Config(KernelManager=Config(kernel)),
                shutdown_kernel="immediate",
            )
    except papermill.PapermillExecutionError as error:
        where = draft.relative_to(stage.root)
        print(f"rcot: {error.ename}: {error.evalue} (see {where})", file=sys.stderr)
        return 2 if error.ename in ("InputError", "MissingExtra") else 1
    except OSError as error:  # papermill saves the draft after each cell
        if error.errno != errno.ENOSPC:
            raise
        raise InputError(f"cannot write to {draft}: {error.strerror}") from error
    notebook = nbformat.read(draft, 4)
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if "outputs" in cell:
            cell.outputs = list(filter(_keep_still, cell.outputs))
        else:  # the copy lies one folder deeper
            cell.source = cell.source.replace("](../", "](../../")
    write_text(report, stage.scrub(nbformat.writes(notebook) + "\n"))
    write_html(report)
    write_index(stage.reports, stage.notebooks)
    draft.unlink()
    return 0


def _keep_still(output: Any) -> bool:
    """A widget cannot load in a report, so its picture stays. A download bar has none, and goes."""
    data = output.get("data", {})
    if WIDGET in data and "image/png" not in data:
        return False
    data.pop(WIDGET, None)
    if "image/png" in data:  # a viewer's page takes megabytes
        data.pop("text/html", None)
    return True


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
