"""Every effect that the human-like agents are held to, people beside agent, marked as fitted or predicted."""

from pathlib import Path
from tempfile import TemporaryDirectory

import likeness_arrays
import likeness_few_people
import likeness_foraging
import likeness_search
import power_null
from table import data_dir, markdown

SECTIONS = {
    "`guided` in four studies of search in arrays: mean / SD": likeness_arrays.fitted_rows,
    "`guided` in each of them, when it is fitted to the other three": likeness_arrays.left_out_rows,
    "`guided` in textbook designs": likeness_arrays.textbook_rows,
    "`guided` in hybrid foraging: mean / SD between participants": likeness_foraging.hybrid_rows,
    "`guided` with features and conjunctions": likeness_foraging.conjunction_rows,
    "`guided` under load, and with travel": likeness_foraging.load_rows,
    "`guided` after a fit to five foragers": likeness_few_people.foraging_rows,
    "`guided` after a fit to five searchers": likeness_few_people.array_rows,
    "`nnelm-fitted` beside people whom its fit did not see: mean / SD": likeness_search.held_out_rows,
    "`nnelm-fitted` in other designs": likeness_search.new_design_rows,
    "`power` with no effect": power_null.null_rows,
}

if __name__ == "__main__":
    folder = data_dir()
    for title, rows in SECTIONS.items():
        with TemporaryDirectory() as scratch:
            print(f"### {title}\n\n{markdown(rows(folder, Path(scratch)), 'People')}\n", flush=True)
