import sys
import threading
import time
from contextlib import suppress

from gazeforage.stimuli.cores import meanwhile


def test_jobs_go_on_past_a_fault_and_stop_with_the_block():
    done, has_begun = [], threading.Event()

    def work(number):
        done.append(1 / number)
        has_begun.set()
        time.sleep(0.01)

    usual_turn_s = sys.getswitchinterval()
    with suppress(KeyError), meanwhile(work, range(3000)):
        assert has_begun.wait(60)
        raise KeyError
    at_the_end = list(done)
    time.sleep(0.05)
    assert done == at_the_end
    assert done[0] == 1
    assert len(done) < 2999
    assert sys.getswitchinterval() == usual_turn_s
