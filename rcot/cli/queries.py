"""Queries from a file, or typed at a prompt."""

import contextlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from rcot.cli.report import say
from rcot.data.table import Table
from rcot.data.text import read_text
from rcot.inference import clean_query
from rcot.runtime.errors import InputError

TABLES = (".csv", ".tsv")
NOT_PLAIN_TEXT = (".json", ".jsonl", ".yaml", ".yml", ".rtf", ".docx", ".odt", ".xlsx", ".pdf")
LIST_MARK = re.compile(r"^(\d+[.)]|[-*•])\s+")
QUOTED = re.compile(r'["“]((?:[^"“”]|"")*)["”]')
PLAN = re.compile(r"plan ?\d*:(.*)", re.IGNORECASE)  # as the command prints one


def read_queries(path: Path) -> list[str]:
    """The `query` column of a table, or each line of any other text file.

    >>> queries = read_queries(Path("queries.txt"))
    """
    path = path.expanduser()
    if path.suffix.lower() in NOT_PLAIN_TEXT:
        raise InputError(f"{path}: save it as plain text with a query on each line, or as CSV")
    if path.suffix.lower() in TABLES:
        texts = {where: row["query"] for where, row in Table(path, ["query"])}
    else:
        texts = _lines(path)
    if not texts:
        raise InputError(f"{path} has no queries")
    return [clean_query(text, f"{where}: the query") for where, text in texts.items()]


def _lines(path: Path) -> dict[str, str]:
    """Each query by where it stands, without the marks of a list or the quotes around it."""
    texts = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        text = LIST_MARK.sub("", line.strip())
        quoted = QUOTED.fullmatch(text)
        if quoted:
            text = quoted[1].replace('""', '"')  # a spreadsheet doubles those inside
        is_comment = text.startswith(("# ", "```"))
        has_words = any(character.isalnum() for character in text)
        if has_words and not is_comment:
            texts[f"{path}, line {number}"] = text
    return texts


def typed_queries() -> Iterator[tuple[str, str | None]]:
    """Each query as it is typed. A line `plan: ...` gives the last one again, with that plan."""
    if hasattr(sys.stdin, "reconfigure"):
        sys.stdin.reconfigure(errors="surrogateescape")  # so that only the bad line is refused
    is_terminal = sys.stdin.isatty()
    if is_terminal:
        with contextlib.suppress(ImportError):  # Windows has none
            import readline  # noqa: F401  (it gives `input` its history and its arrow keys)
        say("type a query, or 'plan: ...' to run the last one with your own plan; Ctrl-D ends")
    query = None
    while True:
        try:
            line = input("query> " if is_terminal else "").strip()
        except EOFError:
            return
        plan = PLAN.fullmatch(line)
        if plan and query:
            yield query, plan[1]
        elif plan:
            say("type a query first, and then its plan")
        elif line:
            query = line
            yield query, None
