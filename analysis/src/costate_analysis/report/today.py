"""Today's decision, as the engine stored it."""

from functools import cached_property

import numpy as np

from .. import status
from ..lazy import Array
from ..result import Result

UNSEEN = 5e-5  # a weight that reads as 0.00%


class Today:
    """In a result that has no decision for today, it is the first state's."""

    def __init__(self, result: Result) -> None:
        self.result = result
        place = "today/" if "today" in result and result.complete else ""
        self.prefix = place or result.best
        self.assets = result.names("market/asset")
        self.factors = result.names("market/factor")
        self.consumes = "max_rate" in result.attributes("investor")
        self.status = int(self["states/status"] if place else result.status()[0])
        self.usable = status.look_up(result.kind, self.status).usable
        wealth, horizon, factors = (
            result.read(f"{place}states/{name}", slice(1))[0]
            for name in ("wealth", "horizon", "factors")
        )
        self.state: Array = np.array([wealth, horizon, *factors])

    def __contains__(self, name: str) -> bool:
        return self.prefix + name in self.result

    def __getitem__(self, name: str) -> Array:
        return np.asarray(self.result.read(self.prefix + name, slice(1))[0])

    def figure(self, name: str) -> float:
        """NaN if the result lacks it."""
        return float(self[name]) if name in self else np.nan

    @cached_property
    def is_today(self) -> bool:
        result, investor = self.result, self.result.attributes("investor")
        start = "market/initial" if "market/initial" in result else "market/long_run_mean"
        today = [investor.get("wealth", 1), investor["horizon"], *result.read(start)]
        return bool(np.array_equal(self.state, today))

    @property
    def whose(self) -> str:
        return "Today's" if self.is_today else "The first state's"

    @cached_property
    def parts(self) -> dict[str, Array]:
        """The weights, those of their parts that there are, and the trades."""
        weights, myopic, unshifted = (
            self[f"decoded/{name}weights"] for name in ("", "myopic_", "unshifted_")
        )
        others = {"Hedging": unshifted - myopic} if self.factors else {}
        if np.abs(weights - unshifted).max() >= UNSEEN:
            others["Other"] = weights - unshifted
        trades = {"Trade": self["decoded/orders"]} if "decoded/orders" in self else {}
        return {"Weight": weights, **({"Myopic": myopic} if others else {}), **others, **trades}

    def largest(self, most: int) -> Array:
        """By the size of the weight or trade. Those of size 0 are left out, unless all fit."""
        sizes = np.maximum(np.abs(self.parts["Weight"]), np.abs(self.parts.get("Trade", 0)))
        order: Array = np.lexsort((-self["decoded/bound_prices"], -sizes))  # many share a cap
        return order if len(order) <= most else order[: min(most, np.count_nonzero(sizes))]

    def names(self, assets: Array) -> list[str]:
        return [self.assets[asset] for asset in assets]
