"""What a portfolio report opens with: the same answer as the command line's summary."""

import numpy as np

from .. import status
from ..lazy import Array
from ..result import Result
from .page import Block, Note, Table
from .today import UNSEEN, Today
from .words import amount, bound, count, decimals, number, percent

MOST_ROWS, _MOST_FACTORS = 10, 4
_HEADS = {"Myopic": "= Myopic", "Hedging": "+ Hedging", "Other": "+ Other"}
_MEANINGS = {
    "Myopic": "The myopic part is what present returns alone call for.",
    "Hedging": "The hedging part guards against changes in the factors.",
    "Other": "The other part comes from the policy's shift, or from the barrier.",
    "Trade": "A trade is the weight less the holding.",
}


def _state(today: Today) -> str:
    wealth, horizon, *factors = today.state
    values = [f"{n} = {number(v, 4)}" for n, v in zip(today.factors, factors, strict=True)]
    if len(values) > _MOST_FACTORS:
        values[_MOST_FACTORS:] = ["…"]
    years = f"{number(horizon, 4)} year{'' if horizon == 1 else 's'} to go"
    when = "Today" if today.is_today else "The first state, which is not today's"
    return f"{when}: {', '.join([f'wealth {number(wealth, 6)}', years, *values])}."


def holdings(today: Today, most: int) -> Table:
    """The largest, then the rest together, and cash."""
    parts, shown = today.parts, today.largest(most)
    values = np.column_stack(list(parts.values()))

    def row(name: str, cells: Array) -> list[str]:
        signed = [part not in ("Weight", "Myopic") for part in parts]
        pairs = zip(cells, signed, strict=True)
        return [name, *("+" * bool(sign and v >= UNSEEN) + percent(v) for v, sign in pairs)]

    rows = [row(today.assets[asset], values[asset]) for asset in shown]
    if len(rest := np.delete(values, shown, axis=0)):
        held = np.count_nonzero(rest[:, 0])
        rows.append(row(f"{len(rest):,} more ({held:,} held)", rest.sum(axis=0)))
    cash = np.isin(list(parts), ["Weight", "Myopic"]) - values.sum(axis=0)
    rows.append(row("Cash (borrowed)" if cash[0] < -UNSEEN else "Cash", cash))
    meanings = [_MEANINGS[part] for part in parts if part in _MEANINGS]
    if not today.factors:
        meanings.append("With no factors, there is nothing to hedge.")
    caption = " ".join(["Shares of wealth.", *meanings])
    return Table(["Holding", *(_HEADS.get(part, part) for part in parts)], rows, caption)


def _error(today: Today) -> str:
    if "decoded/weights_error" not in today:
        largest = bound(today["decoded/weights_se"].max())
        return f"Standard error: at most {largest} of wealth in any weight, from sampling alone."
    causes = ("sampling", "the time step", "the policy")
    parts = zip(causes, today["decoded/weights_error_parts"], strict=True)
    missing = " and ".join(cause for cause, part in parts if np.isnan(part))
    text = f"Error: at most {bound(today.figure('decoded/weights_error'))} of wealth in any weight"
    return f"{text} (a 95% bound){f', leaving out that of {missing}' if missing else ''}."


def _consumption(today: Today) -> str:
    rate, error = (today.figure(f"decoded/consumption_{name}") for name in ("rate", "error"))
    within = "" if np.isnan(error) else f", to within {bound(error)} of that amount"
    if within and np.isnan(today["decoded/weights_error_parts"]).any():
        within += ", leaving out the same"
    share = "" if rate > 1 else f" ({percent(rate)} of wealth)"  # it puzzles one who has an income
    return f"Consume: {amount(rate * today.state[0])} a year{share}{within}."


def _points(value: float, error: float) -> str:
    """To two or three digits, with the error if it reaches the last."""
    places = decimals(value, 2 if abs(value) < 1 else 3)
    shown = f" ± {error:,.{places}f}" if error >= 10**-places / 2 else ""
    return f"{value:,.{places}f}{shown}"


def certified(result: Result) -> list[Block]:
    """The gain over myopic, and the certificate."""
    facts = result.attributes("certificate")
    if "certificate/gain" not in result or facts["withheld"] == "pending":
        return []
    gain, error = (1e4 * float(result[f"certificate/gain{end}"]) for end in ("", "_se"))
    gap, gap_error = (1e4 * result.read(f"certificate/gap{end}")[0] for end in ("", "_se"))
    free = " without trading costs" if "costs" in result else ""
    if np.isnan(gain):
        won = "not known, as the myopic policy's paths are too noisy"
    elif abs(gain) <= (noise := max(2 * error, 1e-3)):
        won = f"none, to within {number(noise, 2)} basis points a year"
    else:
        won = f"{_points(gain, error)} basis points a year, as a certain return"
    by = "" if gap < 1e-6 else f" by more than {_points(gap, gap_error)} basis points a year"
    proof = f"withheld, as {why}" if (why := facts["withheld"]) else f"no policy beats this one{by}"
    return [
        f"Gain over myopic: {won}.",
        f"Certificate: {proof}.",
        Note(
            f"Both are simulated from today{free}. The myopic policy acts as if each day's returns "
            "would last. A certain return is the riskless yearly rate that would be worth as much, "
            "and a basis point is 0.01%."
        ),
    ]


def _fit(result: Result) -> list[str]:
    error = result.attributes("calibration").get("weights_error")
    if error is None:
        return []
    returns = count(result.attributes("calibration")["returns"], "return")
    return [
        f"All this takes as true a market fitted to {returns}. The errors of "
        f"that fit move a weight by up to {bound(error)} of wealth (a 95% bound)."
    ]


def answer(result: Result) -> list[Block]:
    """Of a result with decisions."""
    today = Today(result)
    if not today.usable:
        return [f"{_state(today)} It has no weights.", *certified(result)]
    blocks: list[Block] = [_state(today), holdings(today, MOST_ROWS), _error(today)]
    if today.consumes:
        blocks.append(_consumption(today))
    if today.status:
        reason = status.look_up(result.kind, today.status).name.replace("_", " ")
        blocks.append(f"This state is itself flagged: {reason}.")
    return [*blocks, *_fit(result), *certified(result)]
