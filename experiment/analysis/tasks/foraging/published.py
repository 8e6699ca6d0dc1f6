"""Summary values of the foraging study, to set beside a lab's own.

They are from Wang, Tan, Kuo, Sun, Wolfe, Cham and Zhang (CVPR 2025), and their released data.
"""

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
