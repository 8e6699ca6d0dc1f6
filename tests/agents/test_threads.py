import os
import subprocess
import sys

import pytest

LATE_TORCH = """
from concurrent.futures import ThreadPoolExecutor
import sys, types, numpy, threadpoolctl
from gazeforage.agents.threads import one_thread

sys.modules["timm"] = types.ModuleType("timm")  # slow to import, and no network is loaded

def look():
    import torch
    from gazeforage.agents.vision.backbone import Backbone, BackboneOptions
    torch.set_num_threads(3)
    Backbone(BackboneOptions(backbone_weights="random"), "cpu")
    return torch

with one_thread():
    print(threadpoolctl.threadpool_info()[0]["num_threads"])
    torch = ThreadPoolExecutor().submit(look).result()
    print(ThreadPoolExecutor().submit(torch.get_num_threads).result(), torch.get_num_threads())
print(torch.get_num_threads())
"""


@pytest.mark.slow
def test_numpy_is_held_to_one_thread_and_so_is_a_torch_that_is_imported_meanwhile():
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    printed = subprocess.check_output([sys.executable, "-c", LATE_TORCH], env=environment, text=True)
    assert printed.split() == ["1", "1", "1", "3"]
