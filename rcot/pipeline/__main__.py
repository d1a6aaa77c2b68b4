"""`python -m rcot.pipeline [STAGE PROFILE]`: check params.yaml, then run the stage's notebook."""

import json
import logging
import os
import sys
from pathlib import Path

from rcot.errors import InputError
from rcot.files import write_text
from rcot.params import load_params
from rcot.pipeline.stage import Stage, find_root

WIDGET = "application/vnd.jupyter.widget-view+json"


def main(arguments: list[str]) -> int:
    try:
        if len(arguments) not in (0, 2):
            raise InputError("give a stage and a profile, or nothing to check params.yaml alone")
        load_params(find_root() / "params.yaml")
        return _execute(Stage(*arguments)) if arguments else 0
    except InputError as error:
        print(f"rcot: {error}", file=sys.stderr)
        return 2


def _execute(stage: Stage) -> int:
    import nbformat
    import papermill

    os.environ |= {"TQDM_DISABLE": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    logging.getLogger("papermill").setLevel(logging.ERROR)
    report, draft = stage.reports / stage.notebook.name, stage.runs / stage.notebook.name
    stage.runs.mkdir(parents=True, exist_ok=True)
    try:
        papermill.execute_notebook(
            stage.notebook,
            draft,
            {"profile": stage.profile},
            cwd=stage.root,
            progress_bar=False,
            stdout_file=sys.stdout,
        )
    except papermill.PapermillExecutionError as error:
        where = draft.relative_to(stage.root)
        print(f"rcot: {error.ename}: {error.evalue} (see {where})", file=sys.stderr)
        return 2 if error.ename == InputError.__name__ else 1
    notebook = nbformat.read(draft, 4)
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if "outputs" in cell:  # a saved progress bar is stuck at its start
            cell.outputs = [o for o in cell.outputs if WIDGET not in o.get("data", {})]
    text = nbformat.writes(notebook) + "\n"
    for folder, short in ((Path(sys.prefix), "<env>/"), (stage.root, "")):  # reports are shared
        text = text.replace(json.dumps(f"{folder}{os.sep}", ensure_ascii=False)[1:-1], short)
    write_text(report, text)
    draft.unlink()
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
