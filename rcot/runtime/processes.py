"""Running functions in other processes: together through `accelerate launch`, or side by side.

They travel by cloudpickle, so they may be defined in a notebook.
"""

import json
import logging
import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle

from rcot.runtime.errors import InputError
from rcot.runtime.io import write_text
from rcot.runtime.progress import show_progress

Job = Callable[[], Any]


def in_processes(count: int, work: Callable[..., object], **arguments: Any) -> None:
    """Call `work(**arguments)` here if `count` is 1, and otherwise in that many new processes."""
    if count == 1:
        work(**arguments)
        return
    with tempfile.TemporaryDirectory(prefix="rcot-launch-") as folder:
        call = Path(folder, "call.pickle")
        call.write_bytes(cloudpickle.dumps(partial(work, **arguments)))
        config = Path(folder, "accelerate.json")
        config.write_text(json.dumps(_accelerate_config(count)))
        command = [sys.executable, "-m", "accelerate.commands.launch", "--config_file", str(config)]
        log = _relay([*command, "--module", __name__, str(call), *sys.path])
        cause = call.with_name("cause.txt")  # where a process leaves its InputError
        if cause.exists():
            raise InputError(cause.read_text(encoding="utf-8"))
    if log is not None:
        raise RuntimeError(f"one of the {count} processes failed:\n{log}")


def _accelerate_config(count: int) -> dict[str, object]:
    return {
        # MULTI_GPU picks torch's own launcher, which starts CPU processes just as well.
        "distributed_type": "MULTI_GPU",
        "num_processes": count,
        "num_machines": 1,
        "main_process_port": _free_port(),
        "mixed_precision": "no",
    }


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def workers(count: int) -> Iterator[Callable[[Sequence[Job], str], None]]:
    """Yields a function that does jobs, `count` at a time, and logs how many of `what` are done."""
    executor = pool(count) if count > 1 else None

    def finish(jobs: Sequence[Job], what: str) -> None:
        results: Iterator[Any]
        if executor:
            results = executor.map(_call_pickled, map(cloudpickle.dumps, jobs))
        else:
            results = (job() for job in jobs)
        log_every = max(len(jobs) // 6, 1)
        for done, _ in enumerate(results, 1):
            if done % log_every == 0:
                logging.getLogger(__name__).info(f"{done} of {len(jobs)} {what}")

    try:
        yield finish
    finally:
        if executor:
            executor.shutdown(cancel_futures=True)


def pool(count: int) -> ProcessPoolExecutor:
    """Fresh processes, which share this one's threads among them, and end if it is killed."""
    import torch

    threads = max(torch.get_num_threads() // count, 1)
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(count, context, initializer=_set_up_worker, initargs=(threads,))


def _set_up_worker(threads: int) -> None:
    import torch
    import transformers

    parent = multiprocessing.parent_process()
    if parent:
        _exit_after(parent.join)
    torch.set_num_threads(threads)
    transformers.logging.disable_progress_bar()  # the workers' would be jumbled together


def _call_pickled(job: bytes) -> None:
    cloudpickle.loads(job)()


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
            assert process.stdout is not None
            for line in process.stdout:
                print(line, end="", flush=True)
            process.wait()
        finally:
            process.terminate()  # after an interrupt; the launcher stops its workers
        errors.seek(0)
        return errors.read()[-20_000:] if process.returncode else None


def _main(path: Path, search_path: list[str]) -> int:
    """What each process that `in_processes` launches runs. Returns its exit status."""
    # The caller never writes to stdin, so this read returns only when the caller has ended.
    _exit_after(lambda: os.read(0, 1))
    sys.path[:] = search_path
    show_progress()
    try:
        _call_pickled(path.read_bytes())
    except InputError as error:
        write_text(path.with_name("cause.txt"), str(error))
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(_main(Path(sys.argv[1]), sys.argv[2:]))
