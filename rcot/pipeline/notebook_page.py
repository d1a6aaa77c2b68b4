"""A notebook as HTML whose equations are MathML, which a browser shows with no network."""

import html
import re
from typing import Any

from jinja2 import pass_context
from latex2mathml import converter, exceptions
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

# The library's errors have no base class of their own. It raises the last two on cut-off input.
BAD_LATEX: tuple[type[Exception], ...] = (
    *(e for e in vars(exceptions).values() if isinstance(e, type)),
    StopIteration,
    IndexError,
)
WITHOUT_MATHJAX = """
{% extends "lab/index.html.j2" %}
{% block html_head_js_mathjax %}
<style>
math {font-family: "STIX Two Math", "Cambria Math", "DejaVu Math TeX Gyre", math}
/* A diagram is drawn by a script from the network. Without one, its source shows. */
.jp-Mermaid {display: block !important}
</style>
{% endblock %}
"""


class OfflineExporter(HTMLExporter):
    """nbconvert's page, which would otherwise fetch MathJax and require.js."""

    def __init__(self) -> None:
        super().__init__(raw_template=WITHOUT_MATHJAX, require_js_url="")

    @pass_context
    def markdown2html(self, context: Any, source: str) -> str:
        attachments = context.get("cell", {}).get("attachments", {})
        renderer = _Renderer(escape=False, attachments=attachments, exclude_anchor_links=True)
        return str(MarkdownWithMath(renderer=renderer).render(source))


class _Renderer(IPythonRenderer):
    def inline_math(self, body: str) -> str:
        return _mathml(body, "inline")

    def block_math(self, body: str) -> str:
        return _mathml(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return _mathml(rf"\begin{{{name}}}{body}\end{{{name}}}", "block")


def _mathml(latex: str, display: str) -> str:
    """LaTeX that cannot be read is shown as it was written, as JupyterLab shows it."""
    try:
        mathml = converter.convert(latex, display=display)
    except BAD_LATEX:
        return f'<code title="This LaTeX cannot be read">{html.escape(latex)}</code>'
    # Within \text, the library leaves the backslash of an escaped character.
    return re.sub(r"\\([&_%#$])", lambda escaped: html.escape(escaped[1]), mathml)
