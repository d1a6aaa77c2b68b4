"""The public API: its names exist and are documented, and the docs' examples need no others."""

import ast
import doctest
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import rcot

ROOT = Path(__file__).parent.parent
_, API, *_ = (ROOT / "docs/reference.md").read_text("utf-8").split("\n## ")
PUBLIC = re.findall(r"`(rcot\.[\w.]+)`", API)


def test_the_page_has_every_name_of_the_top_level():
    top_level = {name.split(".")[1] for name in PUBLIC}
    assert set(rcot.__all__) <= top_level


def described_arguments(docstring):
    """The names under `Args:`. One line may describe several."""
    section = docstring.partition("\nArgs:\n")[2].partition("\n\n")[0]
    heads = re.findall(r"(?m)^    ([\w*][\w, *]*):", section)
    return {name for head in heads for name in re.findall(r"\w+", head)}


def arguments(value):
    """Those that a caller passes. A class that only inherits a built-in constructor has none."""
    is_protocol = getattr(value, "_is_protocol", False)
    if inspect.isclass(value) and (is_protocol or not inspect.isfunction(value.__init__)):
        return set()
    return {name for name in inspect.signature(value).parameters if not name.startswith("_")}


@pytest.mark.parametrize("name", sorted(set(PUBLIC)))
def test_a_public_name_has_its_arguments_and_an_example(name):
    value = pkgutil.resolve_name(name)
    if name.endswith(".BENCHMARKS"):
        value = rcot.Benchmark  # a dict has no docstring of its own; this one shows how to use it
    if not (inspect.isclass(value) or inspect.isfunction(value)):
        value = type(value)  # `help` shows the class's docstring for a value, such as a recipe
    docstring = inspect.cleandoc(value.__doc__)
    assert described_arguments(docstring) == arguments(value)
    examples = doctest.DocTestParser().get_examples(docstring)
    assert examples
    for example in examples:
        ast.parse(example.source)


def names_used(code):
    """The full name of each thing of rcot's that the code imports, or reaches through a module."""
    nodes = list(ast.walk(ast.parse(code)))
    full_names = {"rcot": "rcot"}  # by the name that the code uses
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "rcot":
            for alias in node.names:
                full_names[alias.asname or alias.name] = f"{node.module}.{alias.name}"

    chains = [ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute)]
    names = set()
    for chain in (*full_names, *chains):
        first, *attributes = re.match(r"[\w.]*", chain)[0].split(".")
        if first not in full_names:
            continue
        name = full_names[first]
        while attributes and is_module(name):
            name += "." + attributes.pop(0)
        if not is_module(name):
            names.add(name)
    return names


def is_module(name):
    return inspect.ismodule(pkgutil.resolve_name(name))


def test_the_examples_in_the_docs_use_only_public_names():
    used = set()
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        examples = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)
        used |= names_used("".join(examples))
    assert {"rcot.metrics.j_and_f", "rcot.widgets.Viewer"} <= used
    assert used - set(PUBLIC) == set()


def test_an_addition_needs_only_public_names():
    used = names_used((ROOT / "tests/test_extending.py").read_text("utf-8"))
    assert "rcot.policy.Chat" in used
    assert used - set(PUBLIC) == set()
