"""Running rcot's functions in other processes: through `accelerate launch`, or in a pool."""

import importlib
import json
import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from pydantic import validate_call
from pydantic_core import to_jsonable_python

from rcot.errors import InputError
from rcot.files import write_text


def in_processes(count: int, work: Callable[..., object], **arguments: Any) -> None:
    """Call `work(**arguments)` here if `count` is 1, and otherwise in that many new processes.

    The arguments travel as JSON, and are read back by `work`'s annotations.
    """
    if count == 1:
        work(**arguments)
        return
    with tempfile.TemporaryDirectory(prefix="rcot-launch-") as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        call, config = Path(folder, "call.json"), Path(folder, "accelerate.json")
        named = {"module": work.__module__, "name": work.__name__}
        call.write_text(json.dumps(named | {"arguments": to_jsonable_python(arguments)}))
        # MULTI_GPU picks torch's own launcher, which starts CPU processes just as well.
        layout = {"distributed_type": "MULTI_GPU", "num_processes": count, "num_machines": 1}
        config.write_text(json.dumps(layout | {"main_process_port": port, "mixed_precision": "no"}))
        command = [sys.executable, "-m", "accelerate.commands.launch", "--config_file", str(config)]
        log = _relay([*command, "--module", __name__, str(call)])
        if (cause := call.with_name("cause.txt")).exists():
            raise InputError(cause.read_text(encoding="utf-8"))
    if log is not None:
        raise RuntimeError(f"a process that ran {work.__name__} failed:\n{log}")


def pool(count: int) -> ProcessPoolExecutor:
    """Fresh processes, which share this one's threads among them, and end if it is killed."""
    import torch

    threads = max(torch.get_num_threads() // count, 1)
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _begin, (threads,))


def _begin(threads: int) -> None:
    import torch

    if parent := multiprocessing.parent_process():
        _exit_after(parent.join)
    torch.set_num_threads(threads)


def _exit_after(wait: Callable[[], object]) -> None:
    """End this worker when `wait` returns. Left behind, it would write into the next run."""

    def watch() -> None:
        wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _relay(command: list[str]) -> str | None:
    """Print its output as it comes, so that a notebook has it. Return its errors if it fails."""
    with (
        tempfile.TemporaryFile("w+", errors="replace") as errors,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as process,
    ):
        try:
            for line in process.stdout or ():
                print(line, end="", flush=True)
            process.wait()
        finally:
            process.terminate()  # after an interrupt; the launcher stops its workers
        errors.seek(0)
        return errors.read()[-20_000:] if process.returncode else None


def _main(path: Path) -> int:
    _exit_after(lambda: os.read(0, 1))  # the caller holds the other end, and never writes
    call = json.loads(path.read_text())
    work = getattr(importlib.import_module(call["module"]), call["name"])
    try:
        validate_call(work)(**call["arguments"])
    except InputError as error:
        write_text(path.with_name("cause.txt"), str(error))
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(_main(Path(sys.argv[1])))
