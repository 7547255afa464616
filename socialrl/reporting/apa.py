"""Statistical symbols in italics, as APA style prints them."""

import re

from markupsafe import Markup, escape

SYMBOL = re.compile(
    r"(?<![\w“&#])(?:"
    r"[tF](?=\(\d)"  # t(4)
    r"|(?:p|M|SD|d|d_z|n)(?= (?:=|&lt;|&gt;) )"  # p < .001
    r"|t(?=-test| test| interval))"
)
HEADINGS = re.compile(r"\b(t|F|p|n|df|d|d_z|M|SD)\b")


def _italic(match: re.Match[str]) -> str:
    symbol, _, subscript = match[0].partition("_")
    return f"<i>{symbol}</i><sub>{subscript}</sub>" if subscript else f"<i>{symbol}</i>"


def _marked(text: str, symbols: re.Pattern[str]) -> Markup:
    """The text is escaped first, so that a label cannot become markup."""
    marked = symbols.sub(_italic, str(escape(text)))
    return Markup(marked.replace("ηp²", "η<sub>p</sub><sup>2</sup>"))


def sentence(text: str) -> Markup:
    return _marked(text, SYMBOL)


def heading(text: str) -> Markup:
    """Of a column in a table of tests."""
    return _marked(text, HEADINGS)
