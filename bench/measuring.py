"""Runs commands, times them in turns, and makes a row of each comparison."""

import os
import statistics
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build/release"
TOOLKIT = Path(sysconfig.get_path("purelib")) / "nvidia/cu13"

Argument = str | int | Path
Measure = Callable[[], float]


@dataclass
class Row:
    name: str
    ours: str
    peer: str
    ratios: list[float]
    bar: float
    lower_is_better: bool = False

    def cells(self) -> list[str]:
        ratio = statistics.median(self.ratios)
        met = ratio <= self.bar if self.lower_is_better else ratio >= self.bar
        spread = f"{min(self.ratios):.3g} to {max(self.ratios):.3g}"
        bar = f"{'<=' if self.lower_is_better else '>='} {self.bar:g}"
        return [
            self.name,
            self.ours,
            self.peer,
            f"{ratio:.3g}",
            spread,
            bar,
            "met" if met else "MISSED",
        ]


@dataclass
class Comparison:
    ours: float
    peer: float
    ratios: list[float]


def compare(ours: Measure, peer: Measure, rounds: int) -> Comparison:
    pairs = [(ours(), peer()) for _ in range(rounds)]
    medians = [statistics.median(side) for side in zip(*pairs, strict=True)]
    return Comparison(medians[0], medians[1], [theirs / mine for mine, theirs in pairs])


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:.4g} ms"


class Bench:
    def __init__(self, folder: Path, threads: int, rounds: int) -> None:
        self.folder, self.threads, self.rounds = folder, threads, rounds
        self.env = {name: value for name, value in os.environ.items() if "OPENBLAS" not in name}
        self.env |= {"TILEWORK_CACHE_DIR": str(folder / "cache"), "CUDA_HOME": str(TOOLKIT)}
        self.env |= {"TILEWORK_TILEIRAS": str(TOOLKIT / "bin/tileiras")}

    def call(self, *command: Argument) -> subprocess.CompletedProcess[str]:
        words = list(map(str, command))
        done = subprocess.run(words, cwd=self.folder, env=self.env, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
        return done

    def wall_time(self, *command: Argument) -> float:
        start = time.perf_counter()
        self.call(*command)
        return time.perf_counter() - start
