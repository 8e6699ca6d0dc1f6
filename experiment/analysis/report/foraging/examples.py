"""Example trials of foraging."""

from itertools import cycle

from gazeforage.experiment.analysis.report.charts import TARGET_COLOURS
from gazeforage.experiment.analysis.report.scanpaths import Examples, Scanpath, Trial
from gazeforage.stimuli.gallery import name_of
from gazeforage.stimuli.screen import Screen


class ForagingExamples(Examples):
    kind_column = "condition"
    caption = (
        "Of each trial, the layout with the most clicks, as it first appeared. Targets are framed in the "
        "colours of T1 to T4, which then come round again; numbers are fixations, and crosses are clicks."
    )

    def example(self, trial: Trial, timed: list[Screen]) -> Scanpath:
        clicks = self.own(self.tables.clicks, trial)
        layout = int(clicks["layout"].mode().iloc[0]) if len(clicks) else 0
        fixations = self.own(self.tables.fixations, trial)
        screen = next(each for each in timed if each.layout == layout)
        array = screen.array
        assert array is not None
        colours = dict(zip(self.own(self.tables.targets, trial)["item"], cycle(TARGET_COLOURS)))
        names = [name_of(key or "") for key in array.cells]
        score = f"{trial['score']} of {trial['upper_bound']}"
        moved = " The items then moved." * any(each.drifts for each in timed)
        return self.scanpath(trial, screen, fixations[fixations["layout"] == layout])._replace(
            caption=f"{trial['condition']}, layout {layout}.{moved} Trial score {score}.",
            targets=[(array.box(cell), colours[name]) for cell, name in enumerate(names) if name in colours],
            clicks=clicks.loc[clicks["layout"] == layout, ["x_px", "y_px"]].to_numpy().tolist(),
        )
