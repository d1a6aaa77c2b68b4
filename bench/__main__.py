"""`python -m bench --out runs/bench`, in a clone. It exits with 1 if a result disagrees."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import bench
from rcot.runtime.errors import InputError
from rcot.runtime.options import RunOptions


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m bench", description=bench.__doc__)
    parser.add_argument("--out", type=Path, required=True, help="the folder for the figures")
    parser.add_argument("--davis", metavar="ROOT", help="real clips (default: drawn ones)")
    parser.add_argument("--only", nargs="+", choices=bench.PARTS, default=bench.PARTS)
    parser.add_argument("--tracker", default=RunOptions.tracker, help="a SAM2 hub name or folder")
    parser.add_argument("--policy", help="a Qwen2.5-VL for GRPO (default: a small random one)")
    parser.add_argument("--frames", type=int, default=20, help="in a clip (default: 20)")
    parser.add_argument("--baseline", type=Path, help="a checkout of an earlier rcot, as the peer")
    args = parser.parse_args(argv)
    try:
        rows = bench.run(
            args.out, args.only, args.davis, args.tracker, args.frames, args.policy, args.baseline
        )
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    print(bench.table(rows))
    print(f"figures: {args.out / bench.FILE}")
    return 1 if any(row.agrees is False for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
