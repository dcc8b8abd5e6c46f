"""The report's figures and its lead, one at a time, for notebooks and papers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .result import Result, ResultError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FIGURES = {
    "portfolio": "weights glide_path outcomes policy consumption market_error training",
    "backtest": "wealth drawdown holdings",
    "diffusion": "marginals modes scenarios control training",
}


class Plots:
    """Each method gives a Matplotlib figure, which shows itself in a notebook and has `savefig`."""

    def __init__(self, result: Result) -> None:
        self._result = result

    def __repr__(self) -> str:
        names = ", ".join(f"{name}()" for name in _FIGURES[self._result.kind].split())
        return f"<Figures of a {self._result.kind} result: {names}>"

    def _draw(self, name: str) -> Figure:
        # Matplotlib is slow to load, and those who only open results do not need it.
        from .report import contents

        figure = contents.figure(self._result, name)
        if figure is None:
            raise ResultError(f"{self._result.path} has no data for this figure, {name}")
        return figure

    def weights(self) -> Figure:
        """Today's largest weights, beside the myopic ones."""
        return self._draw("allocation")

    def glide_path(self) -> Figure:
        """Fans of the largest weights, from today to the horizon."""
        return self._draw("glide_path")

    def outcomes(self) -> Figure:
        """Fans of wealth and consumption."""
        return self._draw("outcomes")

    def policy(self) -> Figure:
        """The weights against each variable, with the others at today's values."""
        return self._draw("policy")

    def consumption(self) -> Figure:
        """The same for consumption."""
        return self._draw("consumption")

    def market_error(self) -> Figure:
        """How far the errors of a fitted market move today's weights."""
        return self._draw("market_error")

    def training(self) -> Figure:
        """The loss by epoch."""
        return self._draw("training")

    def wealth(self) -> Figure:
        """A backtest's wealth under each strategy, in its first good variant."""
        return self._draw("wealth")

    def drawdown(self) -> Figure:
        """A backtest's falls from the peak."""
        return self._draw("drawdown")

    def holdings(self) -> Figure:
        """A backtest's mean weights, and the share invested by date."""
        return self._draw("holdings")

    def marginals(self) -> Figure:
        """A diffusion's samples against the exact posterior."""
        return self._draw("marginals")

    def modes(self) -> Figure:
        """The weight of each mode of the posterior."""
        return self._draw("modes")

    def scenarios(self) -> Figure:
        """The weighted range of each column, where there is no exact posterior."""
        return self._draw("scenarios")

    def control(self) -> Figure:
        """A diffusion's decoded control, against the exact one or the policy's."""
        return self._draw("control")


def headline_html(result: Result) -> str:
    """The report's lead, as a fragment of HTML in which users' text is escaped."""
    from .report import contents, page

    return page.fragment(contents.opening(result))
