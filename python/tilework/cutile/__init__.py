"""Runs cuTile Python kernels on the CPU. Importing this imports neither cuTile nor PyTorch."""

from ._launch import launch
from ._switch import enable

__all__ = ["enable", "launch"]
