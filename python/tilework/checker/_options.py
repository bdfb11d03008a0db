"""The checker's settings for this process and its children."""

import os
from collections.abc import Iterable
from pathlib import Path

from .. import _core
from .._errors import ArgumentValueError
from ._baseline import Baseline

REPORTS = ("nan", "overflow", "lines")


class Options:
    is_read = False
    baseline = Baseline()
    excuses_all = False  # While a baseline is being written.


options = Options()


def configure(
    report: Iterable[str] | str | None = None,
    baseline: str | os.PathLike[str] | None = None,
    schedules: int | None = None,
) -> None:
    """Sets the checker's options for this process and its children.

    - `report`: what to look for besides faults: any of "nan", "overflow" and "lines".
    - `baseline`: a file of known faults, which then raise nothing.
    - `schedules`: how many other orders of blocks to try, for a kernel whose blocks synchronise.

    An option that is not given comes from `TILEWORK_REPORT`, `TILEWORK_BASELINE` or
    `TILEWORK_SCHEDULES`.
    """
    report = os.environ.get("TILEWORK_REPORT", "") if report is None else report
    names = report.replace(",", " ").split() if isinstance(report, str) else list(report)
    for name in names:
        if name not in REPORTS:
            raise ArgumentValueError(f"the checker reports {', '.join(REPORTS)}, but not {name!r}")
    given = os.environ.get("TILEWORK_SCHEDULES") if schedules is None else str(schedules)
    count = (given or str(_core.DEFAULT_SCHEDULES)).strip()
    if not (count.isascii() and count.isdigit() and len(count) <= 6):
        raise ArgumentValueError(
            f"the number of schedules is {count!r}, but must be from 0 to 999999"
        )
    path = os.environ.get("TILEWORK_BASELINE", "") if baseline is None else os.fspath(baseline)
    options.baseline = Baseline.read(Path(path)) if path else Baseline()
    _core.configure_checker("nan" in names, "overflow" in names, "lines" in names, int(count))
    options.is_read = True
    if report:
        os.environ["TILEWORK_REPORT"] = ",".join(names)
    else:
        os.environ.pop("TILEWORK_REPORT", None)
    if baseline is not None:
        os.environ["TILEWORK_BASELINE"] = path and os.path.abspath(path)
    if schedules is not None:
        os.environ["TILEWORK_SCHEDULES"] = count
