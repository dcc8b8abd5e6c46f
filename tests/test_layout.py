"""The rules of src/: what may include what, and one meaning for each type name."""

import json
import re
import shlex
from collections import defaultdict
from pathlib import PurePosixPath

import pytest
from support import BUILD, ROOT, launch

SRC = ROOT / "src"
CODE = {
    str(path.relative_to(SRC)): re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL)
    for path in sorted(SRC.rglob("*.[ch]"))
}
INCLUDES = {name: re.findall(r'#include [<"](.*)[>"]', code) for name, code in CODE.items()}

PRIVATE = ("internal.h", "parts.h")
NUMERICS = (
    "core/",
    "formula/",
    "qp/",
    *(f"portfolio/{part}/" for part in ("model", "policy", "paths", "estimate", "decode", "train")),
    *(f"diffusion/{part}/" for part in ("prior", "paths")),
)
JOB_CODE = re.compile(r"(^|/)(job|stages|api|cli)/")


def folder(name):
    return str(PurePosixPath(name).parent)


def reached(name):
    """Every header that a file includes, directly or not, with the file that includes it."""
    found, waiting = {}, [name]
    while waiting:
        source = waiting.pop()
        fresh = [header for header in INCLUDES.get(source, []) if header not in found]
        found |= dict.fromkeys(fresh, source)
        waiting += fresh
    return found


def type_names(code):
    """Of typedefs and of tags with a body. `typedef struct A A;` only announces a type."""
    names = re.findall(r"\b(?:struct|union|enum) (\w+) \{", code)
    code = re.sub(r"typedef struct (\w+) \1;|__attribute__\(\(.*\)\)", "", code)
    count = 1
    while count:
        code, count = re.subn(r"\{[^{}]*\}", " ", code)
    for declaration in re.findall(r"\btypedef\b[^;]*", code):
        names.append(re.search(r"(\w+)\s*(\)|\[|\((?!\*)|$)", declaration)[1])
    return set(names)


def test_the_scan_finds_each_kind_of_type():
    code = """typedef struct { struct { int a; } b; } A; typedef struct Z Z; struct B { Z *z; };
        typedef enum { ONE } C; typedef double D[N][2 * N]; typedef void E(int x);
        typedef Status (*F)(void); typedef float G __attribute__((vector_size(8)));"""
    assert type_names(code) == set("ABCDEFG")


def test_each_type_name_is_defined_once():
    homes = defaultdict(list)
    for name, code in CODE.items():
        for type_name in type_names(code):
            homes[type_name].append(name)
    assert "Arena" in homes
    twice = [f"{name}: {' '.join(files)}" for name, files in homes.items() if len(files) > 1]
    assert not twice, "\n".join(twice)


@pytest.mark.parametrize("order", [1, -1], ids=["forwards", "backwards"])
def test_all_headers_compile_together(tmp_path, order):
    """With the flags of a vector kernel, since some headers need a vector width."""
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    words = shlex.split(next(c["command"] for c in commands if c["file"].endswith("_simd.c")))
    headers = [name for name in CODE if name.endswith(".h")][::order]
    source = tmp_path / "headers.c"
    source.write_text("".join(f'#include "{name}"\n' for name in headers))
    launch(*words[: words.index("-o")], "-Werror", "-fsyntax-only", source)


def test_headers_are_included_by_their_path_from_src():
    """The other rules could not follow a relative path."""
    quoted = {header for code in CODE.values() for header in re.findall(r'#include "(.*)"', code)}
    homes = [SRC, ROOT / "include", BUILD / "generated"]
    assert [h for h in quoted if ".." in h or not any((home / h).exists() for home in homes)] == []


def test_a_private_header_stays_in_its_folder():
    uses = [(name, h) for name in CODE for h in reached(name) if h.endswith(PRIVATE)]
    assert uses
    outside = [f"{name} sees {header}" for name, header in uses if folder(name) != folder(header)]
    assert not outside, "\n".join(outside)


@pytest.mark.parametrize(("header", "owner"), [("hdf5.h", "io/store"), ("mpi.h", "runtime/shard")])
def test_one_folder_sees_the_library(header, owner):
    forms = {header, header.replace(".h", "_hl.h")}
    assert {folder(name) for name in CODE if forms & reached(name).keys()} == {owner}


def test_numerics_include_no_job_code():
    assert all((SRC / part).is_dir() for part in NUMERICS)
    found = {
        f"{source} includes {header}"
        for name in CODE
        if name.startswith(NUMERICS)
        for header, source in reached(name).items()
        if JOB_CODE.search(header) and not JOB_CODE.search(source)
    }
    assert not found, "\n".join(sorted(found))
