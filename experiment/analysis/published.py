"""Summary values of the two studies, to set beside a lab's own.

Foraging: Wang, Tan, Kuo, Sun, Wolfe, Cham and Zhang (CVPR 2025), and their released data. Search: the
study of 57 observers on the Interiors scenes at the University of Buenos Aires, and its public records.
"""

import math
from typing import NamedTuple

FORAGING_CONDITIONS = ("UnValEqPre", "UnValUnPre", "EqValUnPre")
NORM_SCORE = {
    "UnValEqPre": 0.874,
    "UnValUnPre": 0.841,
    "EqValUnPre": 0.931,
    "UTargets": 0.797,
    "UValues": 0.876,
    "UItemNum": 0.870,
    "USetSize": 0.944,
}
SCORE_CURVE_CLICKS = (4, 8, 12, 16, 20)
SCORE_CURVE = {
    "UnValEqPre": (0.250, 0.476, 0.631, 0.765, 0.874),
    "UnValUnPre": (0.268, 0.458, 0.596, 0.724, 0.841),
    "EqValUnPre": (0.190, 0.375, 0.561, 0.745, 0.931),
}
CLICK_BIAS = {
    "UnValEqPre": (-0.28, -0.42, 0.11, 0.55),
    "UnValUnPre": (-0.16, 0.07, 0.21, 0.57),
    "EqValUnPre": (0.08, -0.02, -0.21, -0.22),
}
CLICKED_PERCENT = {
    "UnValEqPre": ((6, 8, 21, 21, 24), (4, 7, 11, 14, 34), (16, 17, 40, 51, 31), (74, 68, 28, 14, 10)),
    "UnValUnPre": ((33, 33, 42, 47, 63), (16, 31, 42, 40, 23), (24, 26, 12, 9, 10), (27, 10, 4, 5, 4)),
    "EqValUnPre": ((56, 61, 66, 62, 48), (29, 24, 19, 23, 33), (10, 13, 8, 10, 12), (5, 3, 7, 4, 7)),
}
"""Each target's share of the target clicks, over clicks 1 to 4, 5 to 8, and so on."""
WASTED_CLICKS = {"distractor": 0.018, "blank": 0.041}
DURATION_MS = {
    "UnValEqPre": (309, 336, 353, 344),
    "UnValUnPre": (302, 339, 325, 342),
    "EqValUnPre": (342, 346, 339, 347),
}
REWARD_NEAR_FIXATION = {"UnValEqPre": 3.30, "UnValUnPre": 1.29, "EqValUnPre": 1.28}
SACCADE_MEAN_DEG = 4.05
SACCADES_PER_THOUSAND = (82, 229, 182, 131, 99, 71, 49, 39, 30, 22, 17, 14, 10, 9, 5, 4, 3, 2, 1, 1)
"""In bins of one degree, from 0."""
SECONDS_PER_CLICK, CLICK_INTERCEPT_S = 0.916, -0.267
SCANMATCH, EDIT_DISTANCE = 0.317, 47.5
"""Between people."""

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
