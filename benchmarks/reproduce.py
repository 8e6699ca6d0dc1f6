"""Both papers' values beside ours: the people's data through our measures, then the two models."""

import human_scores
import nnelm_scores
import vf_scores
from table import data_dir, markdown

SECTIONS = (
    (
        "People",
        "The released data of 13 foragers (of 15) and 38 searchers (of 57), through our readers and "
        "measures. A mixed-model effect is reproduced if it is significant in the same direction at |t| > "
        "1.96, or if "
        "neither is significant. The paper's transformations are unknown: ours are ln radius and z-scores.",
        human_scores,
    ),
    (
        "VF",
        "Our pictures (emoji) and our backbone (ResNet-18) are not the paper's (photographs, VGG16), so the "
        "published scores are a floor to reach and not values to match.",
        vf_scores,
    ),
    ("nnELM", "The scenes are the paper's. Our backbone (ResNet-18) is not (ResNeXt-101).", nnelm_scores),
)

if __name__ == "__main__":
    folder = data_dir()
    for title, note, benchmark in SECTIONS:
        print(f"### {title}\n\n{note}\n\n{markdown(benchmark.rows(folder))}\n", flush=True)
