"""The bound on what any other policy could add."""

import numpy as np

from ..result import Result
from .page import Section, Table
from .words import with_error

_DEPLOYED = {
    "critic": "the trained one",
    "closed_form": "the closed form",
    "myopic": "the myopic one, which beat the trained one",
}
_SWAMPED = 0.1  # an error of ten percentage points a year
_POLICIES = {"best": "Deployed", "myopic": "Myopic", "actor": "The job's own"}


def _cell(result: Result, name: str, row: int, scale: float, unit: str = "") -> str:
    value, error = (scale * result.read(f"certificate/{name}{end}")[row] for end in ("", "_se"))
    if np.isnan(value):
        return "withheld: heavy tails"
    return with_error(value, error, unit) if error < scale * _SWAMPED else "too noisy to state"


def certificate(result: Result) -> Section | None:
    facts = result.attributes("certificate")
    if "certificate/gap" not in result or facts["withheld"] == "pending":
        return None
    deployed = _DEPLOYED.get(facts["deployed"], "the job's own")
    opening = f"The policy that this result deploys is {deployed}."
    if facts["withheld"]:
        text = f"{opening} The certificate is withheld, as {facts['withheld']}."
        return Section("Certificate", [text], "caution")
    text = (
        f"{opening} From today's state, no policy within the limits beats one of these by more "
        "than its gap: the rise in the yearly return on all wealth that would be worth as much. "
        f"{facts['model']}"
    )
    rows = [
        [_POLICIES[name], _cell(result, "gap", row, 1e4), _cell(result, "return", row, 100, "%")]
        for row, name in enumerate(result.names("certificate/policy"))
    ]
    head = ["Policy", "Gap (basis points a year)", "Certain return"]
    if np.isnan(result.read("certificate/return")).all():  # as under formulas
        head, rows = head[:-1], [row[:-1] for row in rows]
    caption = "Simulated. ± one standard error, of sampling and the time step."
    return Section("Certificate", [text, Table(head, rows, caption)])
