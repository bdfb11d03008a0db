"""Builds binaries with the real compilers, once for each command line."""

import fcntl
import hashlib
import io
import os
import subprocess
import zipfile
from pathlib import Path

from tests.harness import ROOT, toolkit_environment

HERE = Path(__file__).resolve().parent
LIBRARIES = ROOT / "build/libraries"
HIP_COMPILER = ["clang-22", "-x", "hip", "-nogpulib", "-nogpuinc", "-O2"]
HIP = [*HIP_COMPILER, HERE / "kernels.hip"]
# The start of an archive that Tilework does not open.
SEVEN_ZIP = b"7z\xbc\xaf\x27\x1c" + bytes(26)
TINY_PTX = ".version 8.0\n.target sm_80\n.address_size 64\n.entry tiny(.param .u32 n) { ret; }\n"


def tool(*command, env=None, **options):
    """What a tool prints on both streams. A missing one fails the test."""
    done = subprocess.run(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=toolkit_environment() | (env or {}),
        encoding="utf-8",
        errors="replace",
        **options,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def library(pattern):
    (path,) = (path for path in LIBRARIES.glob(f"*/**/{pattern}") if not path.is_symlink())
    return path


def old_ptxas(release):
    (path,) = LIBRARIES.glob(f"nvidia-cuda-nvcc-cu12-{release}.*/nvidia/cuda_nvcc/bin/ptxas")
    return path


def log_of(sample):
    """What the tool printed as it made the sample."""
    return sample.with_suffix(".log").read_text()


def zipped(members, method=zipfile.ZIP_STORED):
    """The bytes of a zip, from the content of each member by name."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


class Samples:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def make(self, suffix, *command, flag="-o", env=None):
        """The path of what the command writes. `log_of` gives what it prints."""
        path = self.path_for(repr((command, env)).encode(), suffix)
        with open(path.with_suffix(".lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.with_suffix(".log").exists():
                output = [flag, path] if flag == "-o" else [f"{flag}{path}"]
                path.with_suffix(".log").write_text(tool(*command, *output, env=env))
        return path

    def path_for(self, key, suffix):
        return self.folder / (hashlib.sha256(key).hexdigest()[:16] + suffix)

    def file(self, content, suffix):
        content = content if isinstance(content, bytes) else content.encode()
        path = self.path_for(content, suffix)
        if not path.exists():
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_bytes(content)
            draft.rename(path)
        return path

    def nvcc(self, suffix, *flags):
        return self.make(suffix, "nvcc", HERE / "kernels.cu", *flags)

    def cubin(self, target="sm_90", *flags):
        return self.nvcc(".cubin", "-cubin", f"-arch={target}", "-Xptxas", "-v", *flags)

    def ptx(self, target="sm_90"):
        return self.nvcc(".ptx", "-ptx", f"-arch={target}")

    def assemble(self, source, target="sm_80", *flags, ptxas="ptxas"):
        return self.make(
            ".cubin", ptxas, "-v", f"-arch={target}", self.file(source, ".ptx"), *flags
        )

    def fatbin(self, *flags, suffix=".fatbin", output="-fatbin"):
        """Cubins for sm_80, sm_90a and sm_100f, and PTX for sm_80."""
        codes = ["80,code=[sm_80,compute_80]", "90a,code=sm_90a", "100f,code=sm_100f"]
        return self.nvcc(suffix, output, *(f"-gencode=arch=compute_{c}" for c in codes), *flags)

    def tiny_fatbin(self, *flags):
        """A cubin and PTX for sm_80, each with the one kernel `tiny`."""
        images = {"elf": self.assemble(TINY_PTX), "ptx": self.file(TINY_PTX, ".ptx")}
        options = [f"--image3=kind={kind},sm=80,file={path}" for kind, path in images.items()]
        return self.make(".fatbin", "fatbinary", "-64", *options, *flags, flag="--create=")

    def code_object(self, target="gfx90a:xnack+", version=6):
        """Clang 14's are left unlinked."""
        compiler = ["clang-22"] if version >= 4 else ["clang-14", "-c"]
        flags = ["-x", "cl", "-cl-std=CL2.0", "--target=amdgcn-amd-amdhsa", "-nogpulib", "-O2"]
        choice = [f"-mcpu={target}", f"-mcode-object-version={version}", "-cl-kernel-arg-info"]
        return self.make(".hsaco", *compiler, *flags, *choice, HERE / "kernels.cl")

    def hip(self, suffix, *flags, env=None):
        """For gfx90a:xnack+ and gfx11-generic."""
        targets = ["--offload-arch=gfx90a:xnack+", "--offload-arch=gfx11-generic"]
        return self.make(suffix, *HIP, *targets, *flags, env=env)

    def bundle(self):
        return self.hip(".hipfb", "--offload-device-only")

    def compressed_bundle(self, version):
        env = {"COMPRESSED_BUNDLE_FORMAT_VERSION": str(version)}
        return self.hip(".ccob", "--offload-device-only", "--offload-compress", env=env)

    def offload_binary(self, image, triple, target):
        description = f"--image=file={image},triple={triple},arch={target}"
        return self.make(".offload", "llvm-offload-binary-22", description)

    def pal(self):
        source = self.file("define amdgpu_cs void @main() { ret void }", ".ll")
        flags = ["-mtriple=amdgcn--amdpal", "-mcpu=gfx1030", "-filetype=obj"]
        return self.make(".o", "llc-22", *flags, source)

    def host(self, assembly, triple="x86_64-linux-gnu"):
        source = self.file(assembly, ".s")
        return self.make(".o", "llvm-mc-22", f"-triple={triple}", "-filetype=obj", source)
