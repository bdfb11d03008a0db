"""Settings and line counts for checked launches of Triton and cuTile kernels."""

from ._options import configure
from ._verdicts import LineCount, line_counts

__all__ = ["LineCount", "configure", "line_counts"]
