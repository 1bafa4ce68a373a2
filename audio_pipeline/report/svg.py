"""Drawing SVG directly. The text stays text, so a figure can be restyled for a paper in any editor."""

import unicodedata
from dataclasses import dataclass
from xml.etree import ElementTree

from markupsafe import Markup

from audio_pipeline.formats.source import xml_safe

# Okabe and Ito's colours for colour-blind readers, the most distinct first. A name always stands beside its colour.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#333333", "#f0e442")
INK, FAINT, RULE, GREY, SLATE = "#1c2430", "#5d6775", "#e3e6ea", "#b4bbc5", "#41597a"
WIDTH = 400
_LETTER = 6.2  # the mean width of a character


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def shorten(text: str, most: int) -> str:
    """
    >>> shorten("Interviewer", 8), shorten("Ann", 8)
    ('Intervi…', 'Ann')
    """
    return text if len(text) <= most else f"{text[: most - 1]}…"


def text_width(text: str) -> float:
    return _LETTER * sum(2 if unicodedata.east_asian_width(c) in "WF" else 1.2 if c.isupper() else 1 for c in text)


class Drawing:
    """Keyword arguments are SVG attributes, with `_` for `-`."""

    def __init__(self, height: float) -> None:
        self.root = ElementTree.Element("svg")
        size: dict[str, str | float] = {"viewBox": f"0 0 {WIDTH} {height:g}", "width": WIDTH, "height": height}
        _set(self.root, xmlns="http://www.w3.org/2000/svg", **size, fill=INK, font_size=11)
        _set(self.root, font_family="Helvetica, Arial, sans-serif")

    def add(self, tag: str, tip: str = "", **attributes: str | float) -> ElementTree.Element:
        element = _set(ElementTree.SubElement(self.root, tag), **attributes)
        if tip:
            ElementTree.SubElement(element, "title").text = tip
        return element

    def text(self, x: float, y: float, text: str, anchor: str = "start", **attributes: str | float) -> None:
        """`y` is the middle of the line."""
        self.add("text", "", x=x, y=y + 3.8, text_anchor=anchor, **attributes).text = text

    def line(self, x1: float, y1: float, x2: float, y2: float, stroke: str = RULE, **attributes: str | float) -> None:
        self.add("line", "", x1=x1, y1=y1, x2=x2, y2=y2, stroke=stroke, **attributes)

    def box(self, x: float, y: float, width: float, height: float, fill: str, **attributes: str | float) -> None:
        self.add("rect", "", x=x, y=y, width=max(width, 0), height=height, fill=fill, **attributes)


def _set(element: ElementTree.Element, **attributes: str | float) -> ElementTree.Element:
    for name, value in attributes.items():
        element.set(name.replace("_", "-"), value if isinstance(value, str) else f"{round(value, 2):g}")
    return element


@dataclass(frozen=True)
class Figure:
    name: str  # of its file
    title: str
    note: str
    drawing: Drawing

    @property
    def path(self) -> str:
        return f"figures/{self.name}.svg"

    @property
    def svg(self) -> Markup:
        return Markup(xml_safe(ElementTree.tostring(self.drawing.root, encoding="unicode")))
