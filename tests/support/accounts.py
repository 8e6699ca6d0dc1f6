"""Holding exported tables to a volunteer's own account of a session."""

import pandas as pd

from gazeforage.experiment import export
from gazeforage.experiment.records.sessions.folders import Runs
from gazeforage.experiment.records.sessions.rerun import verify
from gazeforage.stimuli.gallery import name_of


def assert_tables_hold_what_was_done(runs, volunteer, itinerary, out, *, eyes_in_arrays):
    """The session had the default scoring and circle, and every trial was played to its end."""
    export(runs, out)
    trials, clicks, fixations, people = (
        pd.read_csv(out / f"{name}.csv") for name in ("trials", "clicks", "fixations", "participants")
    )
    assert list(trials.trial) == list(itinerary.trials)
    assert set(trials.status) == {"complete"}
    foraging, searches = trials[trials.task == "foraging"], trials[trials.task == "search"]
    for trial, array in zip(foraging.itertuples(), volunteer.arrays, strict=True):
        rows, collected = clicks[clicks.trial == trial.trial], set()
        assert list(zip(rows.x_px, rows.y_px, strict=True)) == [click[:2] for click in array["clicks"]]
        for row in rows.itertuples():
            grid = array["layouts"][row.layout]
            cell = int(row.y_px) // grid.cell_px * grid.columns + int(row.x_px) // grid.cell_px
            key = None if (row.layout, cell) in collected else grid.cells[cell]
            collected.add((row.layout, cell))
            outcome = "blank" if key is None else "target" if key in array["values"] else "distractor"
            assert (row.outcome, row.points) == (outcome, array["values"].get(key, -(key is not None)))
            assert pd.isna(row.item) if key is None else row.item == name_of(key)
        assert (trial.score, trial.n_clicks, trial.end_reason) == (rows.points.sum(), len(rows), "clicks")
    for trial, report in zip(searches.itertuples(), volunteer.reports, strict=True):
        landings = itinerary.places(trial.trial)[1:]
        assert (trial.scene, trial.n_saccades) == (report["scene"], len(landings))
        assert (trial.found, trial.end_reason) == ((False, "budget") if trial.trial % 2 else (True, "found"))
        assert (trial.response_x_px, trial.response_y_px) == report["click"][:2]
        assert trial.radius_px == 5 + sum(2 if button == "left" else -2 for button in report["presses"])
    for number in (trials if eyes_in_arrays else searches).trial:
        rows = fixations[fixations.trial == number]
        assert list(zip(rows.x_px, rows.y_px, strict=True)) == itinerary.places(number)
    assert list(people.total_score) == [clicks.points.sum()]
    (session,) = Runs(runs)
    assert verify(session) > len(clicks)
    return people.iloc[0], trials
