"""Drawing with Matplotlib, quickly: fixed layouts and ticks, since working them out takes most of its time."""

import io
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from markupsafe import Markup, escape
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from yawbench.report.styles import Style
from yawbench.report.summary import printable

WIDTH = 5.4
"""Lengths are in inches."""
_HEIGHT, _LEFT, _RIGHT, _TOP, _BELOW, _LEGEND_ROW, _CHARACTER = 2.7, 0.62, 0.2, 0.1, 0.48, 0.18, 0.066
_LONGEST_NAME = 64
_SETTINGS: dict[Any, Any] = {
    "font.size": 8.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "yawbench",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#777777",
    "grid.color": "#e6e6e6",
    "xtick.bottom": False,
    "ytick.left": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
}


@contextmanager
def drawing() -> Iterator[None]:
    """Our settings, whatever the user's own are."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)
        # A browser has fonts for other scripts. Only the PDF lacks them.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


class Canvas:
    """One pair of axes with a legend below, either for a curve of each system or for a row of each."""

    def __init__(self, styles: Mapping[str, Style], xlabel: str, ylabel: str = "", *, row_height: float = 0) -> None:
        self.styles, self.names = styles, list(styles)
        self.figure = Figure()
        self.axes: Axes = self.figure.add_axes((0, 0, 1, 1))
        self.axes.set_xlabel(xlabel)
        self.axes.set_ylabel(ylabel)
        self._legend: dict[str, Artist] = {}
        self._left, self._height, self._width = _LEFT, _HEIGHT, WIDTH
        if row_height:
            labels = [_shortened(name) for name in self.names]
            self._left, self._height = 0.25 + _CHARACTER * max(map(len, labels)), max(row_height * len(labels), 1.3)
            self._width = WIDTH if self._left < WIDTH / 2.5 else 2 * WIDTH
            self.axes.set_yticks([])
            self.axes.set_ylim(len(labels) - 0.5, -0.5)
            for row, label in enumerate(labels):
                self.axes.text(-0.015, row, label, ha="right", va="center", transform=self.axes.get_yaxis_transform())

    @property
    def wide(self) -> bool:
        return self._width > WIDTH

    def line(self, name: str, x: ArrayLike, y: ArrayLike, *, marked: bool = False, **more: Any) -> None:
        style = self.styles[name]
        look: dict[str, Any] = {"color": style.colour, "linestyle": style.dash, "markersize": 4}
        look |= {"linewidth": 1.5, "zorder": 3} if style.leading else {"linewidth": 0.7, "alpha": 0.35}
        look |= {"marker": style.marker if marked and (style.leading or "linestyle" in more) else ""} | more
        line = self.axes.add_line(Line2D(x, y, gid=f"system-{self.names.index(name)}", **look))
        self.explain(name if style.leading else "the others", line)

    def explain(self, label: str, artist: Artist) -> None:
        self._legend.setdefault(label, artist)

    def ticks(self, axis: str, places: Sequence[float], labels: Sequence[str], limits: tuple[float, float]) -> None:
        getattr(self.axes, f"set_{axis}ticks")(places, labels)
        getattr(self.axes, f"set_{axis}lim")(*limits)

    def save(self, stem: Path) -> Markup:
        """Write the PDF and the SVG, and return the SVG as a page can hold it."""
        self._lay_out()
        self.figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
        self.figure.savefig(
            text := io.StringIO(), format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
        stem.with_suffix(".svg").write_text(text.getvalue(), encoding="utf-8")
        svg = re.sub(r'<g id="(?!system-)[\w.]+"', "<g", text.getvalue()[text.getvalue().index("<svg") :])
        return Markup(re.sub(r'<g id="system-(\d+)">', self._titled, svg))

    def _titled(self, found: re.Match[str]) -> str:
        return f'<g class="system"><title>{escape(printable(self.names[int(found[1])]))}</title>'

    def _lay_out(self) -> None:
        labels = [_shortened(label) for label in self._legend]
        columns = max(int((self._width - 0.3) / (0.6 + _CHARACTER * max(map(len, labels), default=0))), 1)
        below = _BELOW + _LEGEND_ROW * -(-len(labels) // columns) + 0.08
        height = below + self._height + _TOP
        self.figure.set_size_inches(self._width, height)
        box = self._left / self._width, below / height, 1 - (self._left + _RIGHT) / self._width, self._height / height
        self.axes.set_position(box)
        self.axes.xaxis.set_label_coords(0.5, -0.27 / self._height)
        self.axes.yaxis.set_label_coords(-0.1, 0.5)
        if labels:
            legend = self.figure.legend(
                list(self._legend.values()), [" "] * len(labels), loc="lower center", ncols=columns, labelspacing=0.4
            )
            # Given at once, a label that begins with an underscore would be dropped.
            for text, label in zip(legend.get_texts(), labels, strict=True):
                text.set_text(label)


def _shortened(name: str) -> str:
    name, half = printable(name), _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"
