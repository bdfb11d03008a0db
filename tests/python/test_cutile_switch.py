"""The switch as a function, an environment variable and pytest's options."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

LAUNCH = """
import numpy as np
from tests.python.cutile_kernels import add
x = np.ones(40, np.float32)
launch(0, (3,), add, (x, x, x, 16))
assert (x == 2).all()
"""
RACE = """
import cuda.tile as ct, numpy as np
from tests.python.cutile_kernels import racy_total
ct.launch(0, (2,), racy_total, (np.ones(8, np.int32), np.zeros(1, np.int32)))
"""


def test_it_does_nothing_unless_asked(python):
    python("""
        import sys
        assert "tilework" not in sys.modules
        import tilework
        assert not {"numpy", "torch", "cuda.tile"} & set(sys.modules)
        import cuda.tile
        assert type(cuda.tile.launch) is type(print)
    """)


@pytest.mark.parametrize("late", [False, True])
def test_the_function_before_or_after_the_imports(python, late):
    steps = ["import tilework; tilework.cutile.enable()", "from cuda.tile import launch"]
    python("\n".join(steps[:: -1 if late else 1]) + LAUNCH)


def test_children_inherit_it(python, tmp_path):
    (tmp_path / "child.py").write_text(RACE)
    done = python("""
        import subprocess, sys, tilework
        tilework.cutile.enable(check=True)
        assert subprocess.run([sys.executable, "child.py"]).returncode == 1
    """)
    assert "race" in done.stderr


def test_the_variable(python):
    lazy = "import sys; assert not {'numpy', 'torch', 'cuda.tile'} & set(sys.modules)\n"
    python(lazy + "from cuda.tile import launch" + LAUNCH + RACE, TILEWORK_CUTILE="1")
    assert "must be 0, 1 or check" in python("", status=2, TILEWORK_CUTILE="yes").stderr
    wrong = python("", status=2, TILEWORK_CUTILE="1", TILEWORK_CUTILE_ARCH="hopper")
    assert "like 'sm_120'" in wrong.stderr
    ask = "from cuda.tile._compile import get_sm_arch; assert get_sm_arch() == 'sm_89'"
    python(ask, TILEWORK_CUTILE="1", TILEWORK_CUTILE_ARCH="RTX 4090")


@pytest.mark.parametrize(
    ("option", "variable", "status"),
    [("--tilework", "", 0), ("--tilework-check", "", 1), ("--tilework", "check", 1)],
)
def test_pytests_options_act_before_conftest(python, tmp_path, option, variable, status):
    (tmp_path / "conftest.py").write_text("from cuda.tile import launch" + LAUNCH)
    (tmp_path / "test_it.py").write_text("def test_it():" + RACE.replace("\n", "\n    "))
    done = python("", "-m", "pytest", "-Werror", option, status=status, TILEWORK_CUTILE=variable)
    assert "tilework: cuTile kernels run" in done.stdout
    assert ("1 failed" if status else "1 passed") in done.stdout


def test_the_architecture_and_signatures_without_tileiras(python):
    python(
        """
        import io
        import cuda.tile as ct, numpy as np, tilework
        from cuda.tile import _cext, _compile
        from cuda.tile.compilation import CallingConvention, KernelSignature, export_kernel
        from tests.python.cutile_kernels import add

        assert (_cext.get_compute_capability(), _compile.get_sm_arch()) == ((9, 0), "sm_90")
        tilework.cutile.enable(arch="sm_100")
        assert (_cext.get_compute_capability(), _compile.get_sm_arch()) == ((10, 0), "sm_100")

        x = np.ones(1, np.float32)
        old, new = (
            KernelSignature.from_kernel_args(add, (x, x, x, 16), CallingConvention.from_code(code))
            for code in ("t1", "t2")
        )
        assert [s.parameters[0].shape_constant for s in (old, new)] == [(None,), (1,)]
        assert new.parameters[0].alias_groups == ()

        def missing():
            raise FileNotFoundError

        _compile._find_compiler_bin = missing
        file = io.BytesIO()
        export_kernel(add, [new], file, gpu_code="sm_100", output_format="tileir_bytecode")
        assert file.getvalue()[8:10] == bytes([13, 4])
        """,
        TILEWORK_CUTILE="1",
        TILEWORK_CUTILE_ARCH="sm_90",
    )


def test_the_autotuner_runs_the_first_valid_configuration_once(python):
    python(
        """
        import numpy as np, pytest, tilework
        from cuda.tile.tune import exhaustive_search
        from tests.python.cutile_kernels import add, racy_total

        x = np.ones(16, np.float32)
        def search(space):
            return exhaustive_search(space, 0, lambda t: (1,), add, lambda t: (x, x, x, t),
                                     lambda t: {"occupancy": 2})

        result = search([12, 16, 32])
        assert (result.best.config, result.failures[0][0]) == (16, 12) and (x == 2).all()
        assert "1 succeeded, 1 failed" in str(result)
        with pytest.raises(ValueError, match="no configuration is valid"):
            search([12])
        with pytest.raises(tilework.Error, match="race"):
            exhaustive_search([2, 1], 0, lambda n: (n,), racy_total, lambda n: (x, x[:1].copy()))
        """,
        TILEWORK_CUTILE="check",
    )


def test_pytorch(python):
    cases = Path(__file__).with_name("torch_cases.py")
    python("", "-m", "pytest", "-q", "--tilework", "-p", "no:cacheprovider", cases)


def test_pytorch_before_the_switch(python):
    cases = Path(__file__).with_name("torch_late_cases.py")
    python("", "-m", "pytest", "-q", "-p", "no:cacheprovider", cases)
