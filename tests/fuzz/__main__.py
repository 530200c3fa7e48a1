"""`python -m tests.fuzz TARGET SECONDS [FIRST]` fuzzes for that long, within 4 GB.

A case's number decides its input, so `python -m tests.fuzz TARGET 0 NUMBER` repeats one.
"""

import faulthandler
import logging
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from itertools import count
from pathlib import Path

from tests.fuzz.targets import run_case, seeds

MOST_SECONDS, MOST_BYTES = 10, 4 * 10**9


class Hang(BaseException):
    """No `except Exception` may turn it into a tidy error."""


def interrupt(*_):
    raise Hang


def main(target, seconds, first="0"):
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGPROF, interrupt)
    faulthandler.enable()
    logging.disable()
    seeds(target)
    faults, accepted, slowest, start = Counter(), 0, (0, 0), time.process_time()
    end = time.monotonic() + float(seconds)
    for number in count(int(first)):
        # A crash leaves this folder behind, with the number and the input of its case.
        with tempfile.TemporaryDirectory(prefix=f"fuzz-{target}-{number}-") as folder:
            signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
            began = time.process_time()
            try:
                accepted += run_case(target, number, Path(folder))
            except (Exception, Hang) as error:
                frames = traceback.extract_tb(error.__traceback__)
                last = [f for f in frames if "mirrorscope" in Path(f.filename).parts] or frames
                fault = (
                    f"{type(error).__name__} in {Path(last[-1].filename).name}:{last[-1].lineno}"
                )
                if not faults[fault]:
                    print(f"case {number}: {fault}: {error!a:.150}", flush=True)
                faults[fault] += 1
                if not float(seconds):
                    raise
            signal.setitimer(signal.ITIMER_PROF, 0)
        slowest = max(slowest, (time.process_time() - began, number))
        if time.monotonic() >= end:
            break
    print(
        f"{target}: {number - int(first) + 1:,} cases, {accepted:,} accepted, {faults.total()} "
        f"faults in {time.process_time() - start:.0f} s of CPU time; the slowest, number "
        f"{slowest[1]}, took {slowest[0]:.1f} s"
    )
    return bool(faults)


sys.exit(main(*sys.argv[1:]))
