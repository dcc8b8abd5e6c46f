"""What all figures share."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from ..lazy import Array

Axes = Any  # Matplotlib has no types before 3.8
BLUE, ORANGE, GREEN, PINK, GREY = "#0072b2", "#e08a00", "#009e73", "#cc79a7", "#5f6b7a"
COLOURS = (BLUE, ORANGE, GREEN, PINK, GREY)
MARKERS = "os^Dv"
_LONGEST_LABEL = 24

# Readers miss a power of ten that stands apart, at the end of an axis.
SELF_CONTAINED = "{x:,.5g}"
MONEY = "{x:,.12g}"

_STYLE = {
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 7),
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "date.converter": "concise",
    "font.size": 9,
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 130,
    "svg.fonttype": "none",
    "svg.hashsalt": "costate",
    "text.parse_math": False,  # a name may hold dollar signs
}


@contextmanager
def house_style() -> Iterator[None]:
    with style.context(["default", _STYLE]):
        yield


class Drawing(Figure):  # type: ignore[misc,unused-ignore]
    """A figure that keeps the house style whenever it is drawn, and shows itself in a notebook."""

    def savefig(self, *where: Any, **how: Any) -> None:
        with style.context(_STYLE):
            super().savefig(*where, **how)

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", dpi=100)
        return image.getvalue()


def panels(count: int = 1, height: float = 3, share_y: bool = False) -> tuple[Drawing, list[Axes]]:
    """Rows of up to three, each `height` inches high."""
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure = Drawing(figsize=(9, height * rows), layout="constrained")
    grid: Any = figure.subplots(rows, columns, squeeze=False, sharey=share_y)
    for spare in grid.flat[count:]:
        spare.remove()
    return figure, list(grid.flat[:count])


def label(name: str) -> str:
    """A user's name, short enough for an axis and fit for XML."""
    text = "".join(letter if letter.isprintable() else " " for letter in name)
    half = _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}"


def legend(axes: Axes) -> None:
    """To the right of the panel, where it hides nothing."""
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0)


def key(figure: Drawing, entries: Sequence[tuple[str, str, str]]) -> None:
    """Each line's name, colour and dashes, beside the top row of panels."""
    lines = [Line2D([], [], color=colour, linestyle=dashes) for _, colour, dashes in entries]
    # Matplotlib hides a label that starts with an underscore.
    names = [f" {label(name)}" for name, _, _ in entries]
    panels: list[Axes] = figure.axes
    last = [axes for axes in panels if axes.get_subplotspec().is_first_row()][-1]
    last.legend(lines, names, loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0)


def widen(axes: Axes, span: float) -> None:
    """Makes the vertical axis cover at least this much."""
    low, high = axes.get_ylim()
    margin = max(0, span - (high - low)) / 2
    axes.set_ylim(low - margin, high + margin)


def show_zero(axes: Axes) -> None:
    """On the vertical axis, so that a small move in a weight looks small."""
    axes.update_datalim([(0, 0)], updatex=False)
    axes.autoscale_view()


def log_axis(axes: Axes, which: str, ticks: Sequence[float] = ()) -> None:
    """Call it after plotting. A short axis widens to whole decades, so that it has two ticks."""
    axes.set(**{f"{which}scale": "log"})
    axis = getattr(axes, f"{which}axis")
    axis.set_minor_locator(NullLocator())
    if len(ticks):
        axis.set_ticks(ticks, [f"{tick:,g}" for tick in ticks])
        return
    low, high = np.log10(axis.get_view_interval())
    if np.floor(high) <= np.ceil(low):
        axes.set(**{f"{which}lim": (10 ** np.floor(low), 10 ** np.ceil(high))})
    axis.set_major_formatter(SELF_CONTAINED)


def whole_ticks(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), [label(name) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(False, axis="y")


def rows_height(count: int) -> float:
    return 1.1 + 0.22 * count


def cumulative(axes: Axes, samples: Mapping[str, Array], floor: float) -> None:
    """The share of each sample at or below a value, on a log axis that starts at `floor`."""
    for (name, values), colour in zip(samples.items(), COLOURS, strict=False):
        known = np.maximum(values[np.isfinite(values)], floor)
        if known.size:
            shares = np.linspace(0, 1, 201)
            steps = np.quantile(known, shares, method="inverted_cdf")
            axes.plot(steps, 100 * shares, color=colour, label=name)
    axes.set_ylabel("States at or below (%)")
    log_axis(axes, "x")
