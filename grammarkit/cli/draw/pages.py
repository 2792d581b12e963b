"""Diagrams as one HTML page or one SVG image. Neither has a script, or loads anything."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape

from grammarkit.cli.draw.railroads import Figure
from grammarkit.cli.terminal import visible, width

_DIAGRAM_STYLE = """
.railroad-diagram path { stroke: #333; stroke-width: 2; fill: none }
.railroad-diagram text { font: 14px monospace; text-anchor: middle; white-space: pre }
.railroad-diagram text.comment { font: italic 11.5px monospace }
.railroad-diagram rect { stroke: #333; stroke-width: 2; fill: #fff }
.railroad-diagram .terminal rect { fill: #dff3df }
.railroad-diagram .terminal.described rect { fill: #fdf0cf }
.railroad-diagram .non-terminal rect { fill: #dfe9fa }
.railroad-diagram rect.group-box { stroke: #888; stroke-dasharray: 8 4; fill: none }
"""
_PAGE_STYLE = """
body { margin: 2em; font-family: sans-serif; background: #fff; color: #111 }
h2 { margin: 1.5em 0 0; font: bold 16px monospace }
section { overflow-x: auto }
"""
_MARGIN = 16
_HEADING_HEIGHT = 32
_HEADING_CHARACTER = 10


def _markup(figure: Figure) -> str:
    """The library escapes `&` and `<`, but not the `]]>` that XML forbids in text."""
    pieces: list[str] = []
    figure.diagram.writeSvg(pieces.append)
    return "".join(piece.replace("]]>", "]]&gt;") for piece in pieces)


def as_html(title: str, figures: Sequence[Figure]) -> str:
    title = escape(visible(title))
    sections = "".join(
        f'<section id="{figure.anchor}">\n<h2>{escape(figure.name)}</h2>\n{_markup(figure)}\n</section>\n'
        for figure in figures
    )
    return (
        f'<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n<title>{title}</title>\n'
        f"<style>{_PAGE_STYLE}{_DIAGRAM_STYLE}</style>\n</head>\n"
        f"<body>\n<h1>{title}</h1>\n{sections}</body>\n</html>\n"
    )


def as_svg(title: str, figures: Sequence[Figure]) -> str:
    groups = []
    right, top = 0.0, 0.0
    for figure in figures:
        groups.append(
            f'<g id="{figure.anchor}" transform="translate({_MARGIN} {top + _HEADING_HEIGHT})">\n'
            f'<text y="-4" style="font: bold 16px monospace">{escape(figure.name)}</text>\n'
            f"{_markup(figure)}\n</g>\n"
        )
        right = max(right, float(figure.diagram.attrs["width"]), width(figure.name) * _HEADING_CHARACTER)
        top += _HEADING_HEIGHT + float(figure.diagram.attrs["height"])
    right, bottom = right + 2 * _MARGIN, top + _MARGIN
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'width="{right}" height="{bottom}" viewBox="0 0 {right} {bottom}">\n'
        f"<title>{escape(visible(title))}</title>\n<style>{_DIAGRAM_STYLE}</style>\n"
        f'<rect width="100%" height="100%" fill="#fff"/>\n{"".join(groups)}</svg>\n'
    )
