"""Copies Debian's RE2 so that it loads with an older glibc and that system's libstdc++.

Its archive is built for programs, so the module cannot hold it. All that its shared library takes
from newer libraries was in the older ones too, under another version or another name.

usage: older_library.py LIBRARY COPY
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

# What manylinux_2_28 allows.
NEWEST = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 24)}
VERSION = r"(GLIBC|GLIBCXX)_([\d.]+)"
HASH_FIELD, NAME_FIELD = 0, 8  # Of an Elf64_Vernaux.
STRING = "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"
OLDER_NAMES = {
    f"{STRING}7reserveEv": f"{STRING}13shrink_to_fitEv",
    "_ZSt28__throw_bad_array_new_lengthv": "_ZSt17__throw_bad_allocv",
}


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def readelf(flag: str, library: Path) -> str:
    command = ["readelf", "--wide", flag, str(library)]
    return subprocess.check_output(command, text=True, env=os.environ | {"LC_ALL": "C"})


def ask_for_older_versions(library: Path) -> None:
    """The loader checks the table of needed versions even where no symbol uses an entry."""
    table = readelf("--version-info", library).partition("Version needs section")[2]
    start = int(re.findall(r"Offset: (\w+)", table)[0], 16)
    rows = re.findall(rf"(0x\w+): +Name: {VERSION}", table)
    entries = [(family, numbers(version), start + int(at, 16)) for at, family, version in rows]
    data = bytearray(library.read_bytes())
    for family, version, at in entries:
        if version > NEWEST[family]:
            _, _, oldest = min(each for each in entries if each[0] == family)
            for field in (HASH_FIELD, NAME_FIELD):
                data[at + field : at + field + 4] = data[oldest + field : oldest + field + 4]
    library.write_bytes(data)


def main(library: Path, copy: Path) -> None:
    shutil.copyfile(library, copy)
    for name, family, version in re.findall(rf"UND (\w+)@{VERSION}", readelf("--dyn-syms", copy)):
        if numbers(version) > NEWEST[family]:
            if family == "GLIBCXX" and name not in OLDER_NAMES:
                sys.exit(f"{library} needs {name}, which an older libstdc++ lacks")
            subprocess.run(["patchelf", "--clear-symbol-version", name, copy], check=True)
    ask_for_older_versions(copy)
    names = "".join(f"{new} {old}\n" for new, old in OLDER_NAMES.items())
    renaming = ["patchelf", "--rename-dynamic-symbols", "/dev/stdin", str(copy)]
    subprocess.run(renaming, input=names, text=True, check=True)
    subprocess.run(["patchelf", "--add-needed", "libpthread.so.0", copy], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
