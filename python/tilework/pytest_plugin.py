"""pytest's options for the switch. Without one of them, this does nothing."""

import pytest

from . import cutile
from .cutile._settings import settings


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tilework")
    group.addoption("--tilework", action="store_true", help="run cuTile kernels on the CPU")
    group.addoption(
        "--tilework-check", action="store_true", help="run cuTile kernels under Tilework's checker"
    )
    group.addoption(
        "--tilework-arch",
        metavar="SM",
        help="the GPU to stand in for (default: TILEWORK_CUTILE_ARCH, else sm_120)",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    options = early_config.known_args_namespace
    if options.tilework or options.tilework_check or options.tilework_arch:
        try:
            cutile.enable(options.tilework_check or settings.check, options.tilework_arch)
        except ValueError as error:
            raise pytest.UsageError(str(error)) from None


def pytest_report_header() -> list[str]:
    if not settings.enabled:
        return []
    device = "under the checker" if settings.check else "on the CPU"
    return [f"tilework: cuTile kernels run {device}, as {settings.arch}"]
