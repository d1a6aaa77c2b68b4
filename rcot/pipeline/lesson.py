"""A profile with `stand_ins` lets any notebook run first: it is given the inputs that it lacks."""

import json
import logging
import re
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from rcot.pipeline.done import make_once
from rcot.runtime.errors import InputError
from rcot.runtime.fingerprint import digest

log = logging.getLogger(__name__)


def copy_stand_ins(stand_ins: Mapping[str, str], runs: Path) -> None:
    for name, folder in stand_ins.items():
        if not Path(folder).is_dir():
            raise InputError(f"stand_ins.{name}: {folder} is not a folder")
        copy = partial(shutil.copytree, folder, dirs_exist_ok=True)
        make_once(runs / name, digest([Path(folder)]), copy)


def run_quietly(notebook: Path, profile: str) -> None:
    """In this process, which has already imported what it needs."""
    from IPython.utils.capture import capture_output

    log.info(f"Running {notebook.stem} first, as this notebook needs what it makes")
    names: dict[str, Any] = {"__name__": "__main__"}
    with capture_output():
        for cell in json.loads(notebook.read_bytes())["cells"]:
            if cell["cell_type"] == "code":
                code = re.sub(r"(?m)^%.*", "", "".join(cell["source"]))
                exec(compile(code, notebook.name, "exec"), names)
            if "parameters" in cell["metadata"].get("tags", ()):
                names["profile"] = profile
