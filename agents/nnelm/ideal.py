"""The decision map of the ideal Bayesian searcher: the chance of naming the right cell after one more look.

As published, it is a sum over targets of an integral of a product over rivals, which costs cells³.
Weighing by a likelihood ratio swaps "i is the target" for "nothing is", and the sum becomes

    C(k) = E[max over j of p_j exp(d_j w_j - d_j² / 2)] = integral of e^t (1 - F_k(t)) dt,

where the w_j are standard normal, d_j is the visibility of j from k, and F_k is the distribution of the
largest logarithm: one product of normal distributions, which all targets share.
"""

import math

import numpy as np
import torch
from torch import Tensor

from gazeforage.agents.nnelm.lattice import Map
from gazeforage.agents.nnelm.observer import PEAK, VARIANCE_PX2, Observer

_REACH_SD = 3.3
"""Cells further from a fixation than this, with a d' under 0.02, are taken to be unseen."""
_SURE_SD = 3.5
_ABOVE = PEAK**2 / 2 + 4 * PEAK
"""How far past the highest log posterior the integral runs."""
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(32)


@torch.inference_mode()
def chance_correct(observer: Observer, posterior: Map, device: str) -> Map:
    """Return C for one posterior of rows × columns."""

    def sent(values: Map) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=device)

    log_p = sent(posterior).clamp(min=1e-30).log()
    windows, log_d, unseen = [], [], []
    for axis, cell_px in enumerate(observer.lattice.cell_px[::-1]):
        cells = torch.arange(log_p.shape[axis], device=log_p.device)
        reach = min(len(cells) - 1, round(_REACH_SD * math.sqrt(VARIANCE_PX2[axis]) / cell_px))
        width = min(len(cells), 2 * reach + 1)
        window = (cells - reach).clamp(0, len(cells) - width)[:, None] + cells[:width]
        windows.append(window)
        log_d.append(sent(observer.log_visibility[axis]).gather(1, window))
        unseen.append(log_p.amax(1 - axis).expand(len(cells), -1).scatter(1, window, -math.inf).amax(1))
    along, weights = (sent(each) for each in ((_NODES + 1) / 2, _WEIGHTS / 2))
    chance = torch.empty_like(log_p)
    for row, window in enumerate(windows[0]):
        d = PEAK * (log_d[0][row, :, None] + log_d[1][:, None]).flatten(1).clamp(min=-12).exp()
        centre = log_p[window[:, None], windows[1][:, None]].flatten(1) - d * d / 2
        # F is nil below a floor. Its sharp steps, from dim cells, lie just above, so nodes crowd there.
        floor = (centre - _SURE_SD * d).amax(1).maximum(unseen[1]).maximum(unseen[0][row])[:, None]
        span = log_p.max() + _ABOVE - floor
        t = floor + span * along**3
        z = (t[:, :, None] - centre[:, None]).div_(math.sqrt(2) * d[:, None])
        exceeded = 1 - z.clamp_(max=5.5).erfc_().double().mul_(-0.5).add_(1).prod(-1)
        chance[row] = floor[:, 0].exp() + (t.exp() * exceeded * 3 * span * along**2 * weights).sum(-1)
    return chance.cpu().numpy()
