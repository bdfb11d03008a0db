"""How time and peak memory grow with an input that is ten times as large.

There are two such steps, up to a usual size and beyond it, and a row shows the steeper.
Each figure is a whole process with an empty cache. The time is CPU time, which other work on the
machine changes little.
"""

import sys
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import growing_inputs
from measuring import BUILD, ROOT, Argument, Bench, Comparison, in_turns, megabytes, milliseconds
from results import Row

BAR = 13  # Sorting ten times as much as 2,000 things costs this, and a square law would cost 100.

# With each kind of input is its usual size.
PROGRAMS = {
    "straight lines": (growing_inputs.straight_line, 1000),
    "lines of stores": (growing_inputs.stores, 500),
    "lines of short jumps": (growing_inputs.short_jumps, 1000),
    "lines of tangled jumps": (growing_inputs.tangled_jumps, 1000),
    "variables": (growing_inputs.many_variables, 1000),
    "arrays": (growing_inputs.many_arrays, 200),
}
GRAPHS = {
    "pointwise": ("pointwise operators", 1000),
    "repeated": ("layers alike", 200),
    "distinct": ("distinct layers", 10),
}
USUAL_KERNELS = 20_000


def sizes_around(usual: int) -> list[int]:
    return [usual // 10, usual, usual * 10]


class GrowthBench(Bench):
    def first_time(self, words: list[str], size: int) -> tuple[float, float]:
        self.empty_cache()
        command = (word.format(size) for word in words)
        cost, peak = self.cost_and_peak(BUILD / "tilework", *command)
        return cost.cpu, peak

    def grown(self, name: str, usual: int, command: str) -> Iterator[Row]:
        """In the command, {0} stands for the size."""
        sizes = sizes_around(usual)
        measures = {size: partial(self.first_time, command.split(), size) for size in sizes}
        turns = in_turns(measures, self.few_rounds)
        labels = {f"{name}: CPU time": milliseconds, "  peak memory": megabytes}
        for place, (label, show) in enumerate(labels.items()):
            steps = []
            for small, large in pairwise(sizes):
                costs = Comparison(*([turn[place] for turn in turns[n]] for n in (large, small)))
                sides = f"{show(costs.ours)} for {large:,}", f"{show(costs.peer)} for {small:,}"
                steps.append(Row(label, *sides, costs.inverses(), BAR, True))
            yield max(steps, key=Row.ratio)

    def programs(self) -> Iterator[Row]:
        for kind, (write, usual) in PROGRAMS.items():
            for size in sizes_around(usual):
                (self.folder / f"{size}.bas").write_text(write(size))
            name = f"BASIC, {kind}"
            yield from self.grown(f"{name}, compile", usual, "compile {0}.bas -o a.tilebc")
            yield from self.grown(f"{name}, run", usual, self.threaded("run {0}.bas S=3"))

    def graphs(self) -> Iterator[Row]:
        script: list[Argument] = ["env", f"PYTHONPATH={ROOT}", sys.executable]
        for kind, (things, usual) in GRAPHS.items():
            for size in sizes_around(usual):
                self.call(*script, ROOT / "bench/growing_graphs.py", kind, size, f"{size}.tosa")
            name = f"TOSA, {things}"
            yield from self.grown(f"{name}, load", usual, "show {0}.tosa")
            yield from self.grown(f"{name}, lower", usual, "compile {0}.tosa -o graph.tilebc")
            yield from self.grown(f"{name}, run", usual, self.threaded("run {0}.tosa --random"))
            yield from self.grown(f"{name}, Core ML", usual, "compile {0}.tosa -o graph.mlpackage")

    def libraries(self) -> Iterator[Row]:
        for size in sizes_around(USUAL_KERNELS):
            growing_inputs.write_library(self.folder / f"{size}.so", size, changed=False)
            growing_inputs.write_library(self.folder / f"new{size}.so", size, changed=True)
        for command in (
            "inspect {0}.so --kernels",
            "size {0}.so --by=target,family",
            "audit {0}.so --runs-on=A100,H100 --max-registers=128 --no-spills",
            "diff {0}.so new{0}.so",
            "prune {0}.so --keep=H100 -o pruned.so",
        ):
            name = f"A library's kernels, {command.split()[0]}"
            yield from self.grown(name, USUAL_KERNELS, self.threaded(command))

    def threaded(self, command: str) -> str:
        return f"{command} --threads {self.threads}"

    def rows(self) -> Iterator[Row]:
        yield from self.programs()
        yield from self.graphs()
        yield from self.libraries()
