"""Summary values of the search study, to set beside a lab's own.

It had 57 observers on the Interiors scenes, at the University of Buenos Aires, and its records are public.
"""

import math
from typing import NamedTuple

CLASS_COUNTS = (3322, 437, 1704, 1835)
RADIUS_RHO = {"all": (0.56, 0.45), "~TFO & TFR": (0.31, 0.22), "~TFO & ~TFR": (0.01, 0.10)}
"""With the click's distance to the target, and to the last fixation."""
MULTIMATCH = (0.924, 0.728, 0.916, 0.839)

# Computed by us from 38 of the observers, after moving the published scanpaths back onto the scenes.
BUDGETS = (2, 4, 8, 12)
REPAIRED_FOUND = (0.147, 0.397, 0.721, 0.792)
REPAIRED_FOUND_CURVE = (0.0, 0.03, 0.15, 0.31, 0.43, 0.54, 0.61, 0.67, 0.71, 0.74, 0.76, 0.78, 0.79)
REPAIRED_CLASS_COUNTS = (2764, 335, 473, 1299)
REPAIRED_MEDIAN_RADIUS_PX = (11, 57, 21, 59)
REPAIRED_DISTANCE_PX = {
    "click_error_px": {True: (23, 20, 20, 21), False: (263, 282, 277, 298)},
    "click_to_gaze_px": {True: (38, 36, 37, 39), False: (253, 228, 279, 286)},
}
"""At each budget, by whether the target was found."""

SIGNIFICANT_T = 1.96


class Effect(NamedTuple):
    """A term of one of `published_models`. Where the paper prints no t, `sign` is 0 for not significant."""

    model: str
    term: str
    label: str
    t: float = math.nan
    sign: int = 0

    @property
    def verdict(self) -> int:
        """1 or -1 if the paper found it significant, by its direction; otherwise 0."""
        return self.sign if math.isnan(self.t) else _verdict(self.t)

    def reproduced_by(self, t: float) -> bool:
        """Whether a refit is significant in the same direction, or like the paper's is not significant."""
        return not math.isnan(t) and _verdict(t) == self.verdict


def _verdict(t: float) -> int:
    return int(t > SIGNIFICANT_T) - int(t < -SIGNIFICANT_T)


EFFECTS = (
    Effect("click_error", "budget", "Click to target: budget", -11.42),
    Effect("click_error", "found", "Click to target: found", -21.36),
    Effect("click_error", "budget:found", "Click to target: budget × found", 4.76),
    Effect("click_to_gaze", "budget", "Click to last fixation: budget", -9.00),
    Effect("click_to_gaze", "found", "Click to last fixation: found", -40.25),
    Effect("click_to_gaze", "budget:found", "Click to last fixation: budget × found", 5.97),
    Effect("radius_by_class", "guessed_right", "Radius: ~TFO & TFR", 7.28),
    Effect("radius_by_class", "guessed_wrong", "Radius: ~TFO & ~TFR", 23.90),
    Effect("radius_by_class", "budget", "Radius: budget, given the class", 0.17),
    Effect("radius_by_found", "budget", "Radius: budget, given found", -8.53),
    Effect("radius_by_path", "length", "Radius: path length", 3.22),
    Effect("auc", "is_response", "AUC: the click against fixations", 8.55),
    Effect("ig", "is_response", "IG: the click against fixations", 2.46),
    Effect("nss", "is_response", "NSS: the click against fixations", 20.89),
    Effect("ll", "is_response", "LL: the click against fixations", 6.98),
    Effect("radius_by_dist2d", "dist2d", "Radius: Dist2D", 2.68),
    Effect("radius_by_pe", "pe", "Radius: PE", -2.46),
    *(
        Effect(f"radius_by_{name.lower()}", name.lower(), f"Radius: {name}")
        for name in ("Shannon", "Samp2D", "Fuzz2D", "Perm2D", "H0", "H0f", "PEf")
    ),
    Effect("dist2d_when_not_found", "dist2d", "Radius: Dist2D in ~TFO trials", sign=1),
    Effect(
        "dist2d_when_not_found_given_report", "dist2d", "Radius: Dist2D in ~TFO trials, given TFR", sign=1
    ),
    Effect("dist2d_when_found", "dist2d", "Radius: Dist2D in TFO trials"),
)
