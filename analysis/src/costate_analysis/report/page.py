"""A report's parts, and their HTML. All text is escaped here, and only here."""

import warnings
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from typing import Literal

from matplotlib.figure import Figure

Tone = Literal["plain", "good", "caution", "bad"]
_EDGES = {"plain": "#7b8694", "good": "#1b7f4b", "caution": "#c77c02", "bad": "#b3261e"}


@dataclass(frozen=True)
class Table:
    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    text_columns: Sequence[int] = (0,)


@dataclass(frozen=True)
class Plot:
    name: str
    figure: Figure
    caption: str


@dataclass(frozen=True)
class Listing:
    summary: str
    text: str


@dataclass(frozen=True)
class Folded:
    summary: str
    table: Table


@dataclass(frozen=True)
class Note:
    """Small print."""

    text: str


Block = str | Note | Table | Plot | Listing | Folded


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    tone: Tone = "plain"


def _row(table: Table, tag: str, cells: Sequence[str]) -> str:
    kinds = ["text" if i in table.text_columns else "number" for i in range(len(cells))]
    pairs = zip(kinds, cells, strict=True)
    return f"<tr>{''.join(f'<{tag} class={k}>{escape(cell)}</{tag}>' for k, cell in pairs)}</tr>"


def _table(table: Table) -> str:
    caption = f"<caption>{escape(table.caption)}</caption>" if table.caption else ""
    body = "\n".join(_row(table, "td", row) for row in table.rows)
    head = _row(table, "th", table.head)
    return f"<div class=table><table>{caption}<thead>{head}</thead>{body}</table></div>"


def _plot(plot: Plot) -> str:
    image = BytesIO()
    with warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        plot.figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"
    caption = escape(plot.caption)
    return (
        f'<figure id="figure-{plot.name}"><img src="{source}" alt="{caption}">'
        f"<figcaption>{caption}</figcaption></figure>"
    )


def _block(block: Block) -> str:
    if isinstance(block, Table):
        return _table(block)
    if isinstance(block, Plot):
        return _plot(block)
    if isinstance(block, Listing):
        summary, text = escape(block.summary), escape(block.text)
        return f"<details><summary>{summary}</summary><pre>{text}</pre></details>"
    if isinstance(block, Folded):
        return f"<details><summary>{escape(block.summary)}</summary>{_table(block.table)}</details>"
    if isinstance(block, Note):
        return f"<p><small>{escape(block.text)}</small></p>"
    return f"<p>{escape(block)}</p>"


def _section(index: int, section: Section) -> str:
    body = "\n".join(map(_block, section.blocks))
    heading = f"<h2>{escape(section.title)}</h2>"
    return f'<section id="s{index}" class={section.tone}>{heading}\n{body}</section>'


def fragment(section: Section) -> str:
    """For a page that has a style of its own, light or dark, as a notebook does."""
    body = "\n".join(map(_block, section.blocks))
    look = f"border-left: .3rem solid {_EDGES[section.tone]}; padding-left: 1rem"
    return f'<div style="{look}"><h3>{escape(section.title)}</h3>\n{body}</div>'


def render(title: str, sections: Sequence[Section]) -> str:
    """The first section is the lead, and links to the others follow it."""
    verdict, *rest = (_section(index, section) for index, section in enumerate(sections))
    links = [f'<a href="#s{i}">{escape(s.title)}</a>' for i, s in enumerate(sections) if i]
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    style = files("costate_analysis.report").joinpath("style.css").read_text(encoding="utf-8")
    lines = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        f"<title>Costate: {escape(title)}</title><style>{style}</style></head>",
        f"<body><h1>Costate: {escape(title)}</h1>",
        verdict,
        f"<nav>{' '.join(links)}</nav>",
        *rest,
        "</body></html>\n",
    ]
    return "\n".join(lines)


def save_figures(sections: Sequence[Section], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for block in (block for section in sections for block in section.blocks):
        if isinstance(block, Plot):
            for kind in ("png", "pdf"):
                block.figure.savefig(folder / f"{block.name}.{kind}")
