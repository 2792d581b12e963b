import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

DATA = Path(os.environ.get("GRAMMARKIT_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def public_data():
    """Finds a file of a public test set. These are not part of the project, so a test skips without them."""

    def find(name):
        if not (DATA / name).exists():
            pytest.skip(f"{name} is not in {DATA}; set GRAMMARKIT_DATA to the folder that holds it")
        return DATA / name

    return find


@pytest.fixture
def alarm():
    """Calls a signal handler after some seconds of CPU time, and then at an interval if one is given."""
    usual = signal.getsignal(signal.SIGVTALRM)

    def set_alarm(handler, seconds, interval=0):
        signal.signal(signal.SIGVTALRM, handler)
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds, interval)

    gc.disable()  # hypothesis hooks into the collector, where an exception would be lost
    yield set_alarm
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, usual)
    gc.enable()
