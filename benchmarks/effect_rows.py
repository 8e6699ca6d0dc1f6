"""People's effects beside an agent's. The agent is inside if its mean lies in the 95 % interval of theirs."""

from collections.abc import Iterator, Mapping

import pandas as pd
from scipy import stats
from table import Criterion, Row, at_least, at_most


def effect_rows(
    people: pd.DataFrame, agents: pd.DataFrame, evidence: Mapping[str, str], *, least_inside: int
) -> Iterator[Row]:
    """Yield a row for each effect, then the count inside, and then the largest miss in people's SDs."""
    reach = stats.t.ppf(0.975, people.count() - 1) * people.sem()
    misses = (agents.mean() - people.mean()).abs()
    for name in people:
        inside = Criterion(
            f"within {reach[name]:.2g}",
            lambda ours, theirs, name=name: abs(ours[0] - theirs[0]) <= reach[name],
            "inside",
        )
        theirs, ours = ((each[name].mean(), each[name].std()) for each in (people, agents))
        yield Row(f"{name} ({evidence[name]})", theirs, ours, inside, 1 if theirs[1] > 3 else 3)
    yield Row(f"Effects inside, of {len(misses)}", None, (misses <= reach).sum(), at_least(least_inside), 0)
    yield Row("The largest miss, in people's SDs", None, (misses / people.std()).max(), at_most(1.1))
