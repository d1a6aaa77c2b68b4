"""Running a study's jobs side by side."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any

from transformers.utils import logging

from rcot import launch

Job = Callable[[], Any]


@contextmanager
def workers(count: int) -> Iterator[Callable[[Sequence[Job], str], list[Any]]]:
    """Yields a function that does jobs in so many processes, and says how far it has got."""
    pool = launch.pool(count)

    def finish(work: Sequence[Job], what: str) -> list[Any]:
        results = []
        for done, result in enumerate(pool.map(_quietly, work), 1):
            results.append(result)
            if done % max(len(work) // 6, 1) == 0:
                print(f"{done} of {len(work)} {what}", flush=True)
        return results

    try:
        yield finish
    finally:
        pool.shutdown(cancel_futures=True)


def _quietly(job: Job) -> Any:
    """The workers' progress lines would be jumbled together."""
    logging.disable_progress_bar()
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):
        return job()
