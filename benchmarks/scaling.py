"""Time every function and class of the API pages, at a usual size and at ten times that size.

    python benchmarks/scaling.py [WORD ...]

Words pick the names that contain them. Times are CPU times on one thread. Each row runs in a forked
process, so that its peak memory is its own.
"""

import contextlib
import inspect
import io
import multiprocessing
import pkgutil
import re
import resource
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import torch
from scaling_cases import CASES, UNTIMED
from threadpoolctl import threadpool_limits

REFERENCE = Path(__file__).parents[1] / "book" / "reference"
DIRECTIVE = re.compile(
    r"^\.\. auto(\w+):: (\S+)\n(?: +:members:.*\n)?(?: +:exclude-members:(.*))?", re.MULTILINE
)
FACTOR = 10
ENOUGH_SECONDS = 0.1  # a quicker call is repeated, and its least time counts


def documented() -> Iterator[object]:
    """The functions and classes that Sphinx lists on the API pages."""
    pages = "".join(page.read_text("utf-8") for page in sorted(REFERENCE.glob("api/*.md")))
    for kind, target, excluded in DIRECTIVE.findall(pages):
        found = pkgutil.resolve_name(target)
        if kind != "module":
            yield found
            continue
        own = [key for key, value in vars(found).items() if inspect.getmodule(value) is found]
        for key in set(getattr(found, "__all__", own)) - set(re.findall(r"\w+", excluded)):
            if not key.startswith("_") and callable(getattr(found, key)):
                yield getattr(found, key)


def name(subject: Callable) -> str:
    """A name such as ``solvers.project``."""
    return f"{subject.__module__.split('.')[1]}.{subject.__qualname__}"


def forgotten() -> list[str]:
    """The documented names that have neither a case nor a reason to have none."""
    return sorted({name(each) for each in documented() if each not in CASES | UNTIMED})


def seconds(call: Callable[[], object]) -> float:
    """The least CPU time of up to 20 calls."""
    times: list[float] = []
    while sum(times) < ENOUGH_SECONDS and len(times) < 20:
        times.append(timeit.timeit(call, timer=time.process_time, number=1))
    return min(times)


def peak_megabytes() -> float:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3  # kilobytes on Linux


def measure(subject: Callable, size: str | None) -> str:
    """One row: the usual input, and the one whose ``size`` is larger."""

    def prepared(**sizes: int) -> Callable[[], object]:
        args, options = CASES[subject](**sizes)
        return partial(subject, *args, **options)

    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        call = prepared()
        call()  # pays for imports and fills caches
        usual = seconds(call)
        if size is None:
            return f"{name(subject):42}{'':20}{usual * 1e3:10.2f}"
        value = inspect.signature(CASES[subject]).parameters[size].default
        call = prepared(**{size: FACTOR * value})
        before = peak_megabytes()
        larger = seconds(call)
    growth = peak_megabytes() - before
    return (
        f"{name(subject):42}{f'{size} = {value:,}':20}{usual * 1e3:10.2f}{larger * 1e3:10.2f}"
        f"{larger / usual:7.1f}{f'{growth:+.0f}' if growth >= 5 else '':>9}"
    )


def main(words: list[str]) -> None:
    """Print the table, or exit if a documented name has been forgotten."""
    if missing := forgotten():
        sys.exit(f"Add to CASES or to UNTIMED in scaling_cases.py: {', '.join(missing)}")
    print(f"{'':42}{'usual size':20}{'ms':>10}{f'{FACTOR}×: ms':>10}{'ratio':>7}{'peak MB':>9}")
    chosen = [each for each in CASES if any(word in name(each) for word in words or [""])]
    fork = multiprocessing.get_context("fork")
    for subject in chosen:
        for size in inspect.signature(CASES[subject]).parameters or [None]:
            with ProcessPoolExecutor(1, fork) as process:
                print(process.submit(measure, subject, size).result(), flush=True)
    if not words:
        for subject, reason in UNTIMED.items():
            print(f"{name(subject):42}not timed: {reason}")


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(sys.argv[1:])
