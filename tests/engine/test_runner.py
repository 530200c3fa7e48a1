import threading

import pytest

from mirrorscope.engine.runner import Engine
from mirrorscope.errors import ImageError


def test_results_keep_their_order_and_a_bad_image_costs_one():
    def work(number):
        if number == 3:
            raise ImageError("bad")
        return number

    steps = []
    results = list(Engine(4, lambda *step: steps.append(step)).map("work", work, range(100)))
    assert isinstance(results.pop(3), ImageError)
    assert results == [n for n in range(100) if n != 3]
    assert steps[-1] == ("work", 100, 100)


def test_work_stays_a_bounded_distance_ahead_of_the_reader():
    started = []
    results = Engine(2).map("", started.append, range(10_000))
    next(results)
    results.close()
    assert len(started) <= 16


def test_a_bug_is_not_taken_for_a_bad_image():
    with pytest.raises(ZeroDivisionError):
        list(Engine(2).map("", lambda n: 1 / n, [1, 0]))


def test_a_worker_may_be_the_one_to_close_abandoned_results():
    """The garbage collector closes them on whichever thread it happens to run."""
    abandoned, closed = threading.Event(), threading.Event()

    def work(number):
        if number:
            abandoned.wait()
            results.close()
            closed.set()

    results = Engine(1).map("", work, range(2))
    next(results)
    abandoned.set()
    assert closed.wait(30)
