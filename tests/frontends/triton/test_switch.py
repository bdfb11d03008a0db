"""What installing Tilework and turning on its switch do to a process that uses Triton."""

import pytest

pytestmark = pytest.mark.slow

COPY = """
import torch
from tests.frontends.triton.kernels import copy, racy_total
x, y = torch.arange(9.0, device="cuda"), torch.zeros(9, device="cuda")
compiled = copy[(2,)](x, y, 9, 8)
assert y.tolist() == list(range(9))
"""
RACE = "racy_total[(2,)](x, y)"


def test_with_the_switch_off_triton_keeps_its_own_back_ends(python):
    python("""
        import sys, triton
        from triton.backends import backends
        from triton.backends.compiler import GPUTarget
        from tests.frontends.triton.kernels import racy_total

        assert "cpu" not in backends and not backends["tilework"].driver.is_active()
        assert not backends["tilework"].compiler.supports_target(GPUTarget("cpu", 0, 0))
        source = triton.compiler.ASTSource(racy_total, {"x": "*fp32", "total": "*fp32"})
        assert ".entry racy_total" in triton.compile(source, GPUTarget("cuda", 90, 32)).asm["ptx"]

        # As on a machine with a GPU.
        nvidia = backends["nvidia"].driver
        nvidia.is_active, nvidia.__init__ = staticmethod(lambda: True), lambda self: None
        assert type(triton.runtime.driver.active) is nvidia
        assert "tilework" not in sys.modules
    """)


def test_the_variable(python):
    lazy = "import sys; assert not {'torch', 'triton'} & set(sys.modules)"
    python(lazy + COPY + RACE, TILEWORK_TRITON="1")
    checked = python(COPY + RACE, status=1, TILEWORK_TRITON="check", TRITON_INTERPRET="1")
    assert "error: race" in checked.stderr
    wrong = python("", status=2, TILEWORK_TRITON="1", TILEWORK_TRITON_CONFIGS="some")
    assert "must be first or all" in wrong.stderr


def test_the_function_after_the_imports(python):
    start = "import torch, triton, tilework; tilework.triton.enable(check=True, arch='sm_90')"
    card = "assert torch.cuda.get_device_properties(0).multi_processor_count == 132\n"
    assert "error: race" in python(start + COPY + card + RACE, status=1).stderr


def test_a_second_process_compiles_nothing(python, tmp_path):
    caches = {"TILEWORK_CACHE_DIR": tmp_path / "c/ours", "TRITON_CACHE_DIR": tmp_path / "c/theirs"}

    def files():
        found = (tmp_path / "c").rglob("*")
        return {path: path.stat().st_ino for path in found if path.is_file()}

    (tmp_path / "test_it.py").write_text(
        "import pytest\n@pytest.mark.parametrize('_', range(8))\ndef test_it(_):"
        + COPY.replace("\n", "\n    ")
    )
    python("", "-m", "pytest", "--tilework", "-n", "2", **caches)
    first = files()
    assert {path.relative_to(tmp_path).parts[1] for path in first} == {"ours", "theirs"}
    python(COPY, TILEWORK_TRITON="1", **caches)
    assert files() == first


def test_a_fault_is_in_this_copy_of_a_project(python, tmp_path):
    """Triton's cache has the same kernel from another folder, and then only its helper moves."""
    head = "import triton, triton.language as tl\n"
    helper = head + "@triton.jit\ndef read(x):\n    return tl.load(x + 9)\n"
    kernel = (
        head + "import helper\n@triton.jit\ndef copy(x):\n    tl.store(x + 8, helper.read(x))\n"
    )
    for folder in ("a", "b", "c"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "helper.py").write_text(helper)
    for folder in ("a", "b"):
        (tmp_path / folder / "kernel.py").write_text(kernel)
    script = "import torch, kernel\nkernel.copy[(1,)](torch.zeros(1, device='cuda'))"
    for first, second in ("aa", "bb", "cb"):
        path = [str(tmp_path / first), str(tmp_path / second)]
        stderr = python(script, status=1, path=path, TILEWORK_TRITON="check").stderr
        assert f"{first}/helper.py:4:" in stderr
        assert f"{second}/kernel.py:5:5: error" in stderr
