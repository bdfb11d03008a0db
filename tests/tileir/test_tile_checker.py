"""Each fault has a kernel that commits it, and a twin that differs only by not doing so."""

import re

import pytest
from harness import CPU_DEVICES
from tile_builder import COLUMN, SOURCE_FILE
from tile_registry import FAULTS, Suspect


@pytest.mark.parametrize("key", FAULTS)
def test_fault_is_reported(tilework, key):
    name, function, args, grid, block, element, devices = FAULTS[key]
    kernel = Suspect(function, True, args)
    for device in devices:
        report = kernel.run(tilework, grid, device, status=1).stderr
        found = re.search(rf"{SOURCE_FILE}:(\d+):{COLUMN + 1}: error: {name}\b", report)
        assert found, report
        assert int(found[1]) in kernel.blamed, report
        assert block is None or re.search(rf"in block {block}\b", report), report
        assert element is None or f"element {element}" in report, report
        assert name != "unordered access" or "race" in report
        assert name != "failed assert" or "too large" in report


@pytest.mark.parametrize("key", FAULTS)
def test_twin_is_not_reported(tilework, key):
    _, function, args, grid, *_ = FAULTS[key]
    kernel, results = Suspect(function, False, args), []
    for device in CPU_DEVICES:
        done = kernel.run(tilework, grid, device, status=0)
        assert SOURCE_FILE not in done.stderr
        results.append((done.stdout, {name: a.tolist() for name, a in tilework.outputs().items()}))
    assert results[0] == results[1]
