"""Makes stand-ins for an older glibc's libraries, to link against.

A current glibc still has every older version of each function, so its own tables say what an older
one offered. What is linked against these runs there, and anything newer is left undefined.

usage: glibc_stubs.py COMPILER RELEASE FOLDER
"""

import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

Version = tuple[int, ...]
SYMBOL = re.compile(
    r"(\d+) (FUNC|IFUNC|OBJECT) +\w+ +\w+ +\d+ (\w+)@@?GLIBC_([\d.]+)$", re.MULTILINE
)
# Until 2.34, these were in libraries of their own. Each that moved has a version from that time.
MOVED_IN = {(2, 32), (2, 34)}
HOMES = {"libpthread.so.0": ("pthread_", "__pthread_", "sem_"), "libdl.so.2": ("dl",)}


def numbers(version: str) -> Version:
    return tuple(map(int, version.split(".")))


def path_of(compiler: str, name: str) -> str:
    return subprocess.check_output([compiler, f"-print-file-name={name}"], text=True).strip()


def offered(compiler: str, release: Version) -> dict[str, list[tuple[str, str, str]]]:
    """For each library: the name, the version and the assembly of each symbol."""
    libraries = defaultdict(list)
    for library in ("libc.so.6", "libm.so.6"):
        command = ["readelf", "--dyn-syms", "--wide", path_of(compiler, library)]
        versions = defaultdict(list)
        for size, kind, name, version in SYMBOL.findall(
            subprocess.check_output(command, text=True)
        ):
            versions[name].append((numbers(version), version, kind, size))
        for name, known in versions.items():
            homes = [library]
            if any(each[0] in MOVED_IN for each in known):
                homes = [home for home, starts in HOMES.items() if name.startswith(starts)]
            if homes and (older := [each for each in known if each[0] <= release]):
                _, version, kind, size = max(older)
                facts = f".type {name}, %{'object' if kind == 'OBJECT' else 'function'}"
                lines = f".globl {name}\n{facts}\n.size {name}, {size}\n{name}: .quad 0\n"
                libraries[homes[0]].append((name, version, lines))
    return libraries


def main(compiler: str, release: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for library, symbols in offered(compiler, numbers(release)).items():
        by_version = defaultdict(list)
        for name, version, _ in symbols:
            by_version[version].append(f"{name};")
        script, source = folder / "versions.map", folder / "symbols.s"
        script.write_text("".join(f"GLIBC_{v} {{{''.join(n)}}};\n" for v, n in by_version.items()))
        source.write_text(".data\n" + "".join(lines for _, _, lines in symbols))
        flags = ["-shared", "-nostdlib", f"-Wl,-soname,{library},--version-script,{script}"]
        subprocess.run([compiler, *flags, source, "-o", folder / library], check=True)
    # The real libc.so names the loader, and the few functions that are linked in.
    real = Path(path_of(compiler, "libc.so")).read_text()
    (loader,) = re.findall(r"AS_NEEDED \( \S*/(\S+) \)", real)
    others = [path_of(compiler, name) for name in ("libc_nonshared.a", loader)]
    parts = " ".join(
        f'"{part}"' for part in [*(folder / name for name in HOMES), folder / "libc.so.6", *others]
    )
    (folder / "libc.so").write_text(f"GROUP({parts})\n")
    (folder / "libm.so").write_text(f'GROUP("{folder / "libm.so.6"}")\n')


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
