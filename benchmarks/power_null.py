"""How often `power` rejects when there is no effect, with the fitted agents on the published design."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from scipy import stats
from table import Row, between, main

from gazeforage.experiment import init_study, power

COHORTS, SIZES = 2000, (10, 30)
CONTRASTS = (("norm_score", ("UnValEqPre", "UnValUnPre")), ("log_radius", (2, 12)))


def rows(data_dir: Path) -> Iterator[Row]:
    by_chance = between(*(100 * count / COHORTS for count in stats.binom.interval(0.99, COHORTS, 0.05)))
    with TemporaryDirectory() as folder:
        study = init_study(Path(folder, "study"))
        for measure, levels in CONTRASTS:
            curve = power(study, measure, levels, effect=0, sizes=SIZES, cohorts=COHORTS, device="cpu")
            label = f"`{measure}`, {levels[0]} against {levels[1]}: rejections with 10 / 30 participants, %"
            yield Row(label, None, (100 * curve.table["power"]).tolist(), by_chance, 1)


if __name__ == "__main__":
    main(rows)
