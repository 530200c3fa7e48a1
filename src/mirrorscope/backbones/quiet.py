"""Keep other libraries' advice off the terminal while they convert a network."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_logs(up_to: int) -> Iterator[None]:
    previous = logging.root.manager.disable
    logging.disable(up_to)
    try:
        yield
    finally:
        logging.disable(previous)
