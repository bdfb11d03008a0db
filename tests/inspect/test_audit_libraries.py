"""`tilework audit --runs-on` over many libraries, loose images and Triton's cache."""

import gzip
import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.harness import PROGRAM, ROOT, SANITIZED
from tests.inspect.audit_samples import (
    answers,
    audit,
    brief,
    ptx,
    saved_report,
    shared_library,
    spiller,
    unit,
    wheel_of,
)
from tests.inspect.oracles import inspect, kernels_of, resource_usage
from tests.inspect.packages import tarred
from tests.inspect.samples import TINY_PTX

pytestmark = pytest.mark.slow

TORCH = ROOT / "build/torch"


def folder_of(tilework, name, files):
    for inner, source in files.items():
        (tilework.folder / name / inner).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, tilework.folder / name / inner)
    return name


def cubin(samples, target, *names):
    return samples.assemble(ptx(target, *names), target)


def libraries(result, card=0):
    return {
        (each["member"] or each["path"]).split("/")[-1]: (each["runs"], each["cause"])
        for each in result["targets"][card]["libraries"]
    }


def test_each_card_may_have_its_own_copy_of_a_kernel(tilework, samples):
    files = {
        f"{sm}/k.cubin": cubin(samples, sm, "scale", f"gemm_{sm}") for sm in ("sm_80", "sm_90")
    }
    files["any.ptx"] = samples.file(ptx("sm_80", "scale"), ".ptx")
    for path in (folder_of(tilework, "loose", files), wheel_of(tilework, files)):
        for form in (path, saved_report(tilework, path)):
            result = audit(tilework, form, "--runs-on=A100,H100", "--require-native")
            assert [(t["runs"], t["native"], t["optional"]) for t in result["targets"]] == [
                ("native", 2, 3)
            ] * 2
    folder_of(tilework, "loose", {"other_sm80.cubin": cubin(samples, "sm_80", "other")})
    result = audit(tilework, "loose", "--runs-on=A100,H100", status=1)
    assert brief(result, "target", "name", "cause") == [("sm_90", "other", "no-version")]


def test_three_kinds_of_absence_are_kept_apart(tilework, samples):
    both = unit(samples, "one", "sm_80", "sm_90")
    loose = samples.host(f'.section .rodata\n.incbin "{cubin(samples, "sm_100a", "extra")}"')
    files = {
        "variant.so": shared_library(samples, both, loose),
        "holed.so": shared_library(samples, both, unit(samples, "two", "sm_80")),
        "other.so": shared_library(samples, unit(samples, "one", "sm_120a")),
    }
    for path in (folder_of(tilework, "all", files), wheel_of(tilework, files)):
        result = audit(tilework, path, "--runs-on=H100,B200", status=1)
        assert libraries(result) == {
            "variant.so": ("native", None),
            "holed.so": ("no", "no-version"),
            "other.so": ("no", "no-code"),
        }
        assert brief(result, "name", status="optional") == ["extra"]
        # A loose image does not make up for the code that the runtime registers.
        assert libraries(result, 1)["variant.so"] == ("no", "no-version")
        text = tilework("audit", path, "--runs-on=H100", status=1).stdout
        assert re.search(r"no \(1\) +holed.so\nno code +other.so\nnative +variant.so", text)
        result = audit(tilework, path, "--runs-on=H100", "--waive-single-arch", status=1)
        assert brief(result, "cause") == ["no-code"]
        assert (answers(result), libraries(result)["other.so"]) == (["no"], ("no", "no-code"))


def test_a_variant_that_is_lost_is_a_regression(tilework, samples):
    old, new = (
        shared_library(
            samples,
            unit(samples, "one", "sm_90"),
            samples.host(f'.section .rodata\n.incbin "{cubin(samples, sm, "extra")}"'),
        )
        for sm in ("sm_90", "sm_100")
    )
    audit(tilework, new, "--runs-on=H100")
    assert brief(audit(tilework, new, "--runs-on=H100", "--baseline", old, status=1), "name") == [
        "extra"
    ]


def test_only_the_vendors_names_excuse_a_source_file(tilework, samples):
    holed = shared_library(samples, unit(samples, "one", "sm_90"), unit(samples, "two", "sm_80"))
    for name, status in [
        ("libcublas.so.13", 0),
        ("libcudnn_ops-1a2b3c4d.so.9", 0),
        ("libcublas_extras.so", 1),
        ("libnccl-net.so", 1),
        ("libcublas.so.d/k.so", 1),
    ]:
        audit(
            tilework,
            f"{folder_of(tilework, 'lib', {name: holed})}/{name}",
            "--runs-on=H100",
            status=status,
        )
    audit(tilework, "lib/libcublas.so.13", "--runs-on=B200", status=1)


def test_linked_folders_are_followed_once(tilework, samples):
    folder_of(
        tilework, "top/own", {"hopper.so": shared_library(samples, unit(samples, "k", "sm_90"))}
    )
    folder_of(tilework, "away", {"other.so": shared_library(samples, unit(samples, "k", "sm_120"))})
    for link, target in [
        ("lib", "../away"),
        ("lib64", "lib"),
        ("again", "own"),
        ("up", ".."),
        ("own/loop", ".."),
    ]:
        (tilework.folder / "top" / link).symlink_to(target)
    result = audit(tilework, "top", "--runs-on=H100", status=1)
    assert [file["path"] for file in result["files"]] == ["top/lib/other.so", "top/own/hopper.so"]
    assert brief(result, "path") == ["top/lib/other.so"]


def test_a_kernel_must_fit_its_launch(tilework, samples):
    path = spiller(samples)
    registers = max(row[1] for row in resource_usage(path))
    assert registers * 512 <= 65536 < registers * 1024
    audit(tilework, path, "--runs-on=A100", "--block-size=512")
    for flags in ([], ["--waive-single-arch"]):
        result = audit(tilework, path, "--runs-on=A100", "--block-size=1024", *flags, status=1)
        assert brief(result, "name", "cause") == [("_Z5heavyILi64EEvPf", "cannot-launch")]
    # The card's limit counts, and not that of the cubin's target.
    result = audit(tilework, path, "--runs-on=A100,A10", "--dynamic-shared=120K", status=1)
    assert answers(result) == ["native", "no"]


TRITON = """
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def product(a, b, c):
    i = tl.arange(0, 128)[:, None] * 128 + tl.arange(0, 128)[None, :]
    tl.store(c + i, tl.dot(tl.load(a + i), tl.load(b + i)))

source = triton.compiler.ASTSource(product, dict.fromkeys("abc", "*fp32"))
triton.compile(source, target=GPUTarget("cuda", 80, 32))
"""


def test_tritons_own_cache(tilework, samples):
    script = tilework.write(TRITON, "compile.py")
    env = {"PATH": "/usr/bin", "TRITON_CACHE_DIR": str(tilework.folder / "cache")}
    subprocess.run([sys.executable, script], cwd=tilework.folder, env=env, check=True)
    (metadata,) = (tilework.folder / "cache").glob("*/product.json")
    shared = json.loads(metadata.read_text())["shared"]
    assert 99 * 1024 < shared < 163 * 1024
    assert [row[3] for row in resource_usage(metadata.with_suffix(".cubin"))] == [0]
    kernel = kernels_of(tilework, metadata.with_suffix(".cubin"))["product"]
    assert kernel["launch_shared_bytes"] == kernel["occupancy"]["dynamic_shared_bytes"] == shared
    files = sorted(metadata.parent.iterdir())
    archives = [
        samples.file(
            gzip.compress(tarred({each.name: each.read_bytes() for each in order})), ".tgz"
        )
        for order in (files, files[::-1])
    ]
    zipped = shutil.make_archive(tilework.folder / "cache", "zip", metadata.parent.parent)
    for path in ("cache", saved_report(tilework, "cache"), *archives, zipped):
        audit(
            tilework,
            path,
            "--runs-on=A100",
            "--require-native",
            "--max-registers=255",
            f"--max-shared={shared}",
        )
        assert brief(audit(tilework, path, "--max-shared=48K", status=1), "value") == [shared]
        result = audit(tilework, path, "--runs-on=A10,H100", status=1)
        assert brief(result, "target", "cause") == [
            ("sm_86", "cannot-launch"),
            ("sm_90", "no-code"),
        ]


def test_tritons_files_stay_together_in_a_large_archive(tilework, samples):
    """What waits to be read is let go at 32 MiB, which here falls between the cubin and the PTX."""
    cubin = samples.cubin()
    name = next(iter(kernels_of(tilework, cubin)))
    metadata = {"name": name, "shared": 1000, "num_warps": 4}
    members = {
        "k.cubin": cubin.read_bytes() + bytes(33 << 20),
        "k.ptx": TINY_PTX.encode(),
        "k.json": json.dumps(metadata).encode(),
    }
    archive = samples.file(gzip.compress(tarred(members), 1), ".tgz")
    kernels = inspect(tilework, archive, "--kernels")["kernels"]
    assert {each["launch_shared_bytes"] for each in kernels if each["name"] == name} == {1000}


def test_code_for_intel_is_left_out(tilework, samples):
    image = samples.file(b"some format of Intel's own", ".bin")
    source = f'.section "__CLANG_OFFLOAD_BUNDLE__sycl-spir64_gen", "a"\n.incbin "{image}"'
    intel = samples.host(source)
    members = {"xpu.o": intel.read_bytes(), "k.cubin": samples.cubin().read_bytes()}
    result = audit(tilework, samples.file(tarred(members), ".tar"), "--runs-on=H100")
    assert "no card of that vendor" in str(result["notes"])
    audit(tilework, intel, "--max-registers=255", status=1)


def test_pytorchs_installation(tilework):
    cards = "A100,H100,B200,RTX 5090,V100"
    command = [
        "/usr/bin/time",
        "-f",
        "%M",
        PROGRAM,
        "audit",
        TORCH,
        "--runs-on",
        cards,
        "--all",
        "--top=0",
        "--threads=2",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert re.findall(r"(?m)^\S.*? +sm_\d+ +(via JIT|native|no|unknown) ", done.stdout) == [
        *["via JIT"] * 4,
        "no",
    ]
    assert re.search(r"(?m)^(native +){4}no code +torch/lib/libtorch_cuda.so$", done.stdout)
    assert set(re.findall(r"(?m)^failed: (\S+ \S+)", done.stdout)) == {"runs-on sm_70,"}
    assert SANITIZED or int(done.stderr.split()[-1]) * 1024 < 500e6
