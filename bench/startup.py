"""Starting Python with rcot, against starting it with torch."""

import subprocess
import sys

from bench.clips import Work
from bench.timing import Row, timed

REPEATS = 3
COMMANDS = {"import rcot": ("-c", "import rcot"), "rcot --help": ("-m", "rcot", "--help")}


def measure(work: Work) -> list[Row]:
    slow = _least("-c", "import torch")
    return [Row(name, "import torch", "", _least(*own), slow, 3) for name, own in COMMANDS.items()]


def _least(*arguments: str) -> float:
    command = [sys.executable, *arguments]
    return min(timed(subprocess.check_output, command)[1] for _ in range(REPEATS))
