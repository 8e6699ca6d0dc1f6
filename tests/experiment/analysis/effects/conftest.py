import itertools

import numpy as np
import pytest
from tidy import SEARCH, tidy


@pytest.fixture
def plan(tmp_path):
    """Give the path of an `analysis.yaml` with some text."""

    def written(text):
        (tmp_path / "analysis.yaml").write_text(text, "utf-8")
        return tmp_path / "analysis.yaml"

    return written


@pytest.fixture(scope="session")
def answers():
    """Give searches with right answers, whose times are far from spherical. `groups` has each person's."""

    def made_up(groups, within, *, repeats=3, seed=0):
        rng = np.random.default_rng(seed)
        cells = list(itertools.product(*within.values()))
        rows = []
        for person, group in enumerate(groups):
            own = rng.normal(2, 0.3) + rng.normal(size=len(cells)) * np.linspace(0.02, 0.3, len(cells))
            for trial, (place, _) in enumerate(itertools.product(range(len(cells)), range(repeats)), start=1):
                time_s = own[place] + 0.05 * place + rng.normal(0, 0.1)
                cell = dict(zip(within, cells[place], strict=True))
                answer = {"answer": "left", "correct": True, "late": False, "answer_time_s": time_s}
                rows.append(SEARCH | {"participant": f"p{person}", "trial": trial} | answer | group | cell)
        return tidy(rows)

    return made_up
