"""A profile's chains of thought, written by as many processes as it asks for."""

from pathlib import Path

from rcot import team
from rcot.cot.generate import generate
from rcot.cot.teachers import load_teacher
from rcot.data.splits import read_split
from rcot.files import write_bytes
from rcot.launch import in_processes
from rcot.params import Profile


def write_cot(params: Profile, shapes: Path, path: Path) -> None:
    """Each process appends to a file of its own, and these are joined when all are whole."""
    count = params.compute.processes
    in_processes(count, _write_share, params=params, shapes=shapes, path=path)
    if count > 1:
        shares = [_share(path, rank, count) for rank in range(count)]
        write_bytes(path, b"".join(share.read_bytes() for share in shares))
        for share in path.parent.glob(f"{path.name}.*-of-*"):
            share.unlink()


def _write_share(params: Profile, shapes: Path, path: Path) -> None:
    crew = team.Team(team.rank(), team.size())
    expressions = read_split(params.data, "train", shapes)[: params.cot.expressions]
    mine = crew.share(expressions, lambda expression: (expression.dataset, expression.clip))
    path = path if crew.size == 1 else _share(path, crew.rank, crew.size)
    generate(mine, load_teacher(params.cot.teacher), path, params.view.frames, params.seed)


def _share(path: Path, rank: int, count: int) -> Path:
    return path.with_name(f"{path.name}.{rank}-of-{count}")
