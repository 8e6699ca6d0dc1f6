"""What participants answered to the study's questions."""

from collections.abc import Iterator

from gazeforage.experiment.analysis.figures.cohorts import Cohort
from gazeforage.experiment.analysis.figures.parts import Table, TableCell, number


def answer_parts(cohort: Cohort) -> Iterator[Table]:
    rows: list[list[str | TableCell]] = []
    for (block, question), own in cohort.tables.answers.groupby(["block", "question"], sort=False):
        counts = own["answer"].value_counts()
        in_order = sorted(counts.index, key=lambda answer: (int(answer) if answer.isdecimal() else 0, answer))
        given = "; ".join(f"{answer} ({counts[answer]:,})" for answer in in_order)
        rows.append([str(question), str(block), number(len(own)), TableCell(given, "prose")])
    if rows:
        caption = "Each answer, with how many gave it."
        if cohort.agents:
            caption += " A simulated participant answers at random."
        yield Table(cohort.label, caption, ["Question", "Block", "Participants", "Answers"], rows)
