"""The bound on what any other policy could add."""

import numpy as np

from ..result import Result
from .page import Section, Table
from .words import with_error

_DEPLOYED = {
    "critic": "the critic's",
    "closed_form": "the closed form",
    "myopic": "the myopic one, which beat the critic's",
}
_POLICIES = {"best": "Deployed", "myopic": "Myopic", "actor": "The job's own"}


def _cell(result: Result, name: str, row: int, scale: float, unit: str = "") -> str:
    value, error = (scale * result.read(f"certificate/{name}{end}")[row] for end in ("", "_se"))
    return "withheld: heavy tails" if np.isnan(value) else with_error(value, error, unit)


def certificate(result: Result) -> Section | None:
    facts = result.attributes("certificate")
    if "certificate/gap" not in result or facts["withheld"] == "pending":
        return None
    deployed = _DEPLOYED.get(facts["deployed"], "the job's own")
    opening = f"The deployed policy is {deployed}."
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
    head = ["Policy", "Gap (bp a year)", "Certain return"]
    caption = "Simulated. ± one standard error, of sampling and the time step."
    return Section("Certificate", [text, Table(head, rows, caption)])
