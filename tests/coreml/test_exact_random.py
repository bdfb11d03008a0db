"""Random integer graphs against the reference model, all three ways."""

import itertools
import zlib

import pytest
from coreml_checks import assert_agrees
from random_graphs import Maker, random_graph
from wide_graphs import STEPS, ByteMaker, RawMaker, seeds, wide_graph


@pytest.mark.parametrize("seed", seeds(3))
@pytest.mark.parametrize("opcode", STEPS)
def test_one_operator_on_wide_values(tilework, opcode, seed):
    graph = wide_graph(zlib.crc32(opcode.encode()) + seed, [opcode])
    assert not assert_agrees(tilework, graph, "--strict").warned


@pytest.mark.parametrize("seed", seeds(30))
def test_chain_of_wide_values(tilework, seed):
    assert not assert_agrees(tilework, wide_graph(seed), "--strict").warned


@pytest.mark.parametrize("seed", seeds(30))
def test_chain_from_two_bytes(tilework, seed):
    assert not assert_agrees(tilework, wide_graph(seed, maker=ByteMaker), "--strict").warned


@pytest.mark.parametrize("seed", seeds(30))
def test_chain_from_full_range_inputs(tilework, seed):
    assert assert_agrees(tilework, wide_graph(seed, maker=RawMaker)).meta["tier"] == "exact"


def is_lowered(graph):
    return not graph.blocks and all(tensor.element != "int48" for tensor in graph.tensors)


@pytest.mark.parametrize("number", seeds(20))
def test_random_network(tilework, number):
    candidates = (seed for seed in itertools.count(100 * number) if not Maker(seed).floats)
    graph = next(filter(is_lowered, map(random_graph, candidates)))
    assert assert_agrees(tilework, graph, "--exact").meta["tier"] == "exact"
