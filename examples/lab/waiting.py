"""Assertions about what happens over time."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Generous, because only a failure waits this long.
TIMEOUT = 60.0
PAUSE = 0.1


def eventually(
    probe: Callable[[], T],
    wanted: Callable[[T], object] = bool,
    *,
    meanwhile: Callable[[T], object] = lambda _: True,
    timeout: float = TIMEOUT,
) -> T:
    """The first result of `probe` that is `wanted`. Each before it must satisfy `meanwhile`."""
    deadline = time.monotonic() + timeout
    while not wanted(result := probe()):
        if not meanwhile(result):
            raise AssertionError(f"not allowed while waiting: {result!r}")
        if time.monotonic() > deadline:
            raise AssertionError(f"after {timeout:g} s, still: {result!r}")
        time.sleep(PAUSE)
    return result


def throughout(
    probe: Callable[[], T], wanted: Callable[[T], object] = bool, *, seconds: float
) -> list[T]:
    """The results of `probe` over `seconds`, each of which must be `wanted`."""
    began = time.monotonic()
    results = []
    while True:
        elapsed = time.monotonic() - began
        if not wanted(result := probe()):
            raise AssertionError(f"after {elapsed:.1f} of {seconds:g} s: {result!r}")
        results.append(result)
        if elapsed >= seconds:
            return results
        time.sleep(PAUSE)
