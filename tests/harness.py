"""Runs the built command and NVIDIA's tools for the tests."""

import ctypes
import os
import platform
import resource
import subprocess
import sysconfig
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
PROGRAM = Path(os.environ.get("TILEWORK_PROGRAM", ROOT / "build/release/tilework"))
# `./dev sanitize` sets this. Such a build reserves terabytes of address space, and is slower.
SANITIZED = "TILEWORK_SANITIZED" in os.environ
TOOLKIT = Path(sysconfig.get_path("purelib")) / "nvidia/cu13"
LOWEST_LEVEL = "neon" if platform.machine() == "aarch64" else "sse2"
CPU_DEVICES = {"jit": [], "checker": ["--check"]}


def toolkit_environment():
    path = f"{TOOLKIT / 'bin'}:{os.environ['PATH']}"
    return {**os.environ, "PATH": path, "CUDA_HOME": str(TOOLKIT)}


def nvidia(tool, *args):
    """The output of one of NVIDIA's tools. A missing one fails the test."""
    env = toolkit_environment()
    done = subprocess.run([TOOLKIT / "bin" / tool, *args], capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout


def capped(seconds=10, memory=resource.RLIMIT_DATA, gigabytes=1):
    """A `preexec_fn` that allows this much processor time and memory, or more for sanitizers."""

    def set_limits():
        resource.setrlimit(memory, (gigabytes * 10**9,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))

    return None if SANITIZED else set_limits


def has_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


def driver_calls(gpu, prefix=""):
    """What the stand-in for the driver has recorded."""
    return [
        line for line in (gpu.folder / "log").read_text().splitlines() if line.startswith(prefix)
    ]


class Tilework:
    def __init__(self, folder, env):
        self.folder = folder
        self.env = {
            **env,
            "TILEWORK_TILEIRAS": str(TOOLKIT / "bin/tileiras"),
            "TILEWORK_TILEIRAS_TIMEOUT": "120",
        }

    def __call__(self, *args, status=0, **options):
        """Runs the command, and checks its exit status unless `status` is None."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        done = subprocess.run(self.command(args), timeout=150, **self.context(), **options)
        assert status is None or done.returncode == status, done.stderr
        return done

    def start(self, *args):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(self.command(args), **self.context(), **pipes)

    def command(self, args):
        return [PROGRAM, *map(str, args)]

    def context(self):
        return {"cwd": self.folder, "env": self.env, "encoding": "utf-8", "errors": "replace"}

    def write(self, source, name="p.bas"):
        (self.folder / name).write_bytes(source if isinstance(source, bytes) else source.encode())
        return name

    def save(self, **arrays):
        """Saves each array, and returns the arguments that pass them."""
        for name, array in arrays.items():
            np.save(self.folder / f"{name}.npy", array)
        return [f"{name}={name}.npy" for name in arrays]

    def outputs(self, name="out.npz"):
        with np.load(self.folder / name) as archive:
            return dict(archive)

    def compute(self, program, *args, **arrays):
        """Runs a program on these arrays, and returns its outputs."""
        self("run", program, *self.save(**arrays), *args, "-o", "out.npz")
        return self.outputs()
