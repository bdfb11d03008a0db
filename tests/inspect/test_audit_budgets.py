"""`tilework audit`: budgets, baselines, budget files, and what is not known."""

import json
import re
import zipfile
from collections import Counter

import pytest

from tests.harness import ROOT
from tests.inspect.audit_samples import answers, audit, brief, budgets, findings, ptx, spiller, unit
from tests.inspect.oracles import amd_metadata, resource_usage
from tests.inspect.samples import LIBRARIES, SEVEN_ZIP, library, log_of, old_ptxas, tool

HEAVY = "_Z5heavyILi64EEvPf"


def registers(path):
    return {name: count for name, count, _, _ in resource_usage(path)}


@pytest.fixture
def clean(samples):
    return spiller(samples)


@pytest.fixture
def spilling(samples):
    return spiller(samples, "-maxrregcount=32")


def test_a_new_spill(tilework, clean, spilling):
    stores = [re.findall(r"(\d+) bytes spill stores", log_of(p)) for p in (clean, spilling)]
    assert set(stores[0]) == {"0"} != set(stores[1])
    result = audit(tilework, clean, "--no-spills")
    assert result["budgeted_kernels"] == 2
    assert "2 kernels in PTX" in result["notes"][0]
    (found,) = findings(audit(tilework, spilling, "--no-spills", status=1))
    assert (found["check"], found["name"], found["target"]) == ("spills", HEAVY, "sm_80")
    audit(tilework, spilling, "--max-spills", found["value"])
    assert "heavy<64>(float*)" in tilework("audit", spilling, "--no-spills", status=1).stdout


def test_each_budget_at_its_edge(tilework, samples, clean, spilling):
    sections = tool("readelf", "-SW", samples.cubin())
    code = max(
        int(size, 16) for size in re.findall(r"\.text\.\S+ +PROGBITS +\w+ \w+ (\w+)", sections)
    )
    log = log_of(samples.cubin())
    amd = amd_metadata(samples.code_object()).values()
    for path, flag, most in [
        (clean, "--max-registers", registers(clean)[HEAVY]),
        (spilling, "--max-stack", max(stack for _, _, stack, _ in resource_usage(spilling))),
        (samples.cubin(), "--max-shared", max(map(int, re.findall(r"(\d+) bytes smem", log)))),
        (samples.cubin(), "--max-code-size", code),
        (clean, "--max-size", clean.stat().st_size),
        (samples.code_object(), "--max-registers", max(k[".vgpr_count"] for k in amd)),
        (samples.code_object(), "--max-shared", max(k[".group_segment_fixed_size"] for k in amd)),
    ]:
        audit(tilework, path, flag, most)
        result = audit(tilework, path, flag, most - 1, status=1)
        assert set(brief(result, "value", "limit")) == {(most, most - 1)}, flag


def test_occupancy(tilework, clean, spilling):
    """On sm_80, 32 registers are the most that let all 64 warps in."""
    assert max(registers(spilling).values()) <= 32 < registers(clean)[HEAVY]
    audit(tilework, spilling, "--min-occupancy", 100)
    assert brief(audit(tilework, clean, "--min-occupancy", 100, status=1), "name") == [HEAVY]
    audit(tilework, spilling, "--min-occupancy", 100, "--block-size", 32, status=1)


@pytest.mark.parametrize("saved", [False, True])
def test_only_regressions_fail_against_a_baseline(tilework, samples, clean, spilling, saved):
    def against(path):
        if saved:
            path = tilework.write(tilework("inspect", path, "--kernels", "--json").stdout, "o.json")
        return "--baseline", path

    result = audit(tilework, spilling, "--no-spills", *against(spilling))
    assert brief(result, "name", status="existing") == [HEAVY]
    result = audit(tilework, spilling, "--no-spills", *against(clean), status=1)
    assert brief(result, "name", "baseline") == [(HEAVY, 0)]
    audit(tilework, spilling, "--no-spills", *against(unit(samples, "two", "sm_80")), status=1)
    audit(tilework, clean, "--max-registers", 16, *against(spilling), status=1)
    audit(tilework, spilling, "--max-registers", 16, *against(clean))
    audit(tilework, clean, "--max-registers", 255, *against(spilling))
    audit(tilework, clean, "--max-registers=255", "--no-regressions", *against(spilling), status=1)
    audit(tilework, clean, "--max-size", 1, *against(clean))
    audit(tilework, spilling, *against(spilling))
    result = audit(tilework, spilling, *against(clean), status=1)
    assert brief(result, "check") == ["spills", "stack"]
    result = audit(tilework, clean, *against(spilling), status=1)
    assert brief(result, "check") == ["occupancy", "registers"]
    result = audit(tilework, clean, *against(unit(samples, "two", "sm_80")), status=1)
    assert brief(result, "unknown") == ["no-code"]


def test_code_that_is_not_compiled_is_unknown(tilework, samples):
    only = unit(samples, "one", "compute_80")
    result = audit(tilework, only, "--max-registers", 255, status=1)
    assert brief(result, "unknown", "name", "value") == [("uncompiled", "one", None)]
    for flag in ("--allow=uncompiled", "--allow-unknown"):
        assert audit(tilework, only, "--max-registers", 255, flag)["summary"]["allowed"] == 1
    assert audit(tilework, only, "--no-spills", "--baseline", only)["summary"]["existing"] == 1
    capped = tilework.write(ptx("sm_80", "k", directives=".maxnreg 40"), "k.ptx")
    audit(tilework, capped, "--max-registers", 40)
    audit(tilework, capped, "--max-registers", 39, status=1)
    opaque = unit(samples, "later", "lto_75", flags=["-rdc=true"])
    assert brief(audit(tilework, opaque, "--no-spills", status=1), "unknown") == ["uncompiled"]


def test_facts_that_are_not_stated_are_unknown(tilework, samples):
    ptxas = old_ptxas("12.4")
    body = """.visible .entry framed(.param .u64 p) { .local .align 4 .b8 t[64]; .reg .b64 %a<3>;
        ld.param.u64 %a0, [p]; mov.u64 %a1, t; cvta.local.u64 %a2, %a1; st.global.u64 [%a0], %a2;
        ret; }"""
    old = samples.assemble(ptx("sm_80", "plain", version="8.0") + body, ptxas=ptxas)
    result = audit(tilework, old, "--no-spills", status=1)
    assert brief(result, "unknown", "name") == [("fact", "framed")]
    assert "before 12.6" in findings(result)[0]["message"]
    audit(tilework, samples.assemble(ptx("sm_80", "plain", version="8.0") + body), "--no-spills")
    result = audit(tilework, samples.bundle(), "--max-stack", "1M", status=1)
    assert set(brief(result, "name", "message")) == {("recursive", "the stack has no bound")}


def test_damage_and_hidden_code_are_findings(tilework, clean):
    data = clean.read_bytes()
    checks = ["--runs-on", "A100", "--max-registers", 255]
    audit(tilework, clean, *checks)
    cut = tilework.write(data[:-40], "cut.fatbin")
    result = audit(tilework, cut, *checks, "--allow-unknown", status=1)
    assert (answers(result), set(brief(result, "unknown"))) == (["unknown"], {"damage"})
    assert audit(tilework, cut, *checks, "--allow", "damage")["summary"]["allowed"] > 0
    audit(tilework, cut, *checks, "--baseline", cut, status=1)
    assert (
        "in the baseline"
        in findings(audit(tilework, clean, "--baseline", cut, status=1))[0]["message"]
    )
    audit(tilework, clean, *checks, "--max-object-bytes", 100, status=1)
    with zipfile.ZipFile(tilework.folder / "p.whl", "w") as wheel:
        wheel.writestr("p/open.fatbin", data)
        wheel.writestr("p/hidden.7z", SEVEN_ZIP)
    result = audit(tilework, "p.whl", *checks, status=1)
    assert brief(result, "unknown", "member") == [("unread", "p/hidden.7z")]
    waiver = '[[waiver]]\nmember = "*.7z"\nchecks = "coverage"\nreason = "data"'
    assert answers(audit(tilework, "p.whl", *checks, *budgets(tilework, waiver))) == ["native"]


@pytest.mark.parametrize("check", ["--no-spills", "--runs-on=H100", "--driver=550"])
def test_no_code_is_no_pass(tilework, clean, check):
    (tilework.folder / "d").mkdir()
    plain = tilework.write("no code here", "d/plain.txt")
    for path in (plain, "d"):
        assert brief(audit(tilework, path, check, status=1), "unknown") == ["no-code"]
        audit(tilework, path, check, "--allow", "no-code")
    assert "missing.so" in tilework("audit", "missing.so", check, "--allow=damage", status=1).stderr
    tilework.write(clean.read_bytes(), "d/k.fatbin")
    audit(tilework, "d", "--no-spills")


def test_the_last_rule_wins_over_flags_and_flags_over_the_file(tilework, clean):
    rules = r"""max_registers = 1
        [[rule]]
        kernel = 'heavy'
        max_registers = 2
        max_spills = 0
        [[rule]]
        kernel = '^heavy<\d+>'
        targets = ["A100", "sm_9*"]
        member = "*.fatbin"
        max_registers = 3
        """
    file = budgets(tilework, rules)
    result = audit(tilework, clean, *file, status=1)
    assert brief(result, "name", "limit") == [(HEAVY, 3), ("steady", 1)]
    assert "the rule at b.toml:7" in findings(result)[0]["message"]
    result = audit(tilework, clean, *file, "--max-registers", 4, status=1)
    assert brief(result, "name", "limit") == [(HEAVY, 3), ("steady", 4)]


def test_waivers_are_counted_and_what_matches_nothing_is_told(tilework, spilling):
    waiver = 'max_spills = 0\n[[waiver]]\nkernel = "heavy"\nreason = "measured"\n'
    result = audit(tilework, spilling, *budgets(tilework, waiver))
    assert brief(result, "name", "waiver", status="waived") == [(HEAVY, "measured")]
    assert not result["warnings"]
    assert "heavy<64>" in tilework("audit", spilling, *budgets(tilework, waiver), "--all").stdout
    for narrower in ('targets = "sm_90"', 'member = "other.so"', 'checks = ["stack"]'):
        done = tilework("audit", spilling, *budgets(tilework, waiver + narrower), status=1)
        assert "warning: the waiver at b.toml:3 waives nothing" in done.stderr
    file = budgets(tilework, '[[rule]]\nkernel = "haevy"\nmax_spills = 0')
    assert brief(audit(tilework, spilling, *file, status=1), "unknown") == ["unmatched"]
    audit(tilework, spilling, *file, "--allow", "unmatched")


def test_every_key_is_read(tilework, clean):
    seed = ROOT / "tests/end_to_end/fuzz/budgets.toml"
    result = audit(tilework, clean, "--budgets", seed, "--baseline", clean, status=1)
    assert result["targets"][0]["card"] == "H100 PCIe 80GB"


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("max_regsiters = 1", "2:1", "did you mean max_registers?"),
        ("max-registers = 1", "2:1", "did you mean max_registers?"),
        ('max_registers = "64"', "2:17", "a string, but must be a whole number"),
        ("max_spills = -1", "2:14", "negative"),
        ('max_shared = "48 parsecs"', "2:14", "not a size"),
        ("min_occupancy = 0.5", "2:17", "whole number"),
        ("min_occupancy = 150", "2:17", "percentage"),
        ("driver = 12.4", "2:10", "in quotes"),
        ('runs_on = ["H100", "H1000"]', "2:20", "did you mean"),
        ("runs_on = []", "2:11", "empty"),
        ("allow_unknown = 1", "2:17", "true or false"),
        ("[rule]\nmax_spills = 0", "2:1", "[[rule]]"),
        ("[[rule]]\nkernel = 'k'", "2:1", "sets no budget"),
        ("[[rule]]\nkernel = '*k'\nmax_spills = 0", "3:10", "regular expression"),
        ('[[rule]]\nkernel = "\\d"', "3:12", "single quotes"),
        ('[[rule]]\nkernel = "\\bk"', "3:10", "single quotes"),
        ("[[rule]]\nmax_spills = 0\ndriver = 550", "4:1", "before the first table"),
        ("[[waiver]]\nkernel = 'k'", "2:1", "reason"),
        ("[[waiver]]\nreason = 'all'", "2:1", "everything"),
        ("max_spills = 0\nmax_spills = 1", "3:14", "redefine"),
        ('driver = "550\u201d', "2:15", "typographic quote"),
        ("max_spills\u200b= 0", "2:11", "invisible character"),
        ("[[rule", "2:7", ""),
        ("a." * 50000 + "a = 1", "2:2000", "too many parts"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_mistakes_in_a_budget_file(tilework, text, place, words):
    done = tilework("audit", "unread.so", *budgets(tilework, text), status=1)
    message, line, caret = done.stderr.splitlines()[:3]
    assert message.startswith(f"b.toml:{place}: error: ")
    assert words in message
    assert line.strip(".") in text
    assert caret.endswith("^")


def test_encodings_and_versions_of_a_budget_file(tilework, spilling):
    def run(content):
        return tilework("audit", spilling, "--budgets", tilework.write(content, "b.toml"), status=1)

    text = "version = 1 # \u201cfine\u00a0here\u201d\r\nmax_spills = 0\r\n"
    for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"):
        assert "failed: spills" in run(text.encode(encoding)).stdout
    assert "b.toml:1:15: error: the byte 0x93 is not UTF-8" in run(text.encode("cp1252")).stderr
    assert "`version = 1`" in run("max_spills = 0").stderr
    assert run("version = 2\nnew_key = 0").stderr.count("error") == 1
    assert run("version = 1\nx = 0\ny = 0").stderr.count("error") == 2


def test_names_stay_text(tilework, samples):
    data = samples.assemble(ptx("sm_80", "evil_name")).read_bytes()
    path = tilework.write(data.replace(b"evil_name", b"\x1b[2J\tn\xff\ne"), "k\x1b.cubin")
    text = tilework("audit", path, "--runs-on", "H100", "--max-registers", 0, status=1).stdout
    assert "\x1b" not in text
    assert text.count(r"\x1b[2J\x09n\xff\x0ae") == 2
    assert findings(audit(tilework, path, "--max-registers", 0, status=1))[0]["name_hex"]


def test_a_real_wheel_agrees_with_cuobjdump(tilework):
    wheels = sorted((LIBRARIES / "wheels").glob("nvidia_nvjpeg-*.whl"))
    usages = []
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            (member,) = (name for name in archive.namelist() if ".so" in name)
            path = archive.extract(member, tilework.folder / wheel.stem)
        usage = []
        for part in tool("cuobjdump", "-res-usage", path).split("Fatbin elf code")[1:]:
            target = re.search(r"arch = (\w+)", part)[1]
            usage += [
                (target, n, int(r)) for n, r in re.findall(r"Function (\S+):\s+REG:(\d+)", part)
            ]
        usages.append(usage)
        result = audit(tilework, wheel, "--max-registers", 40, status=1)
        assert Counter(brief(result, "target", "name", "value")) == Counter(
            row for row in usage if row[2] > 40
        )
        assert set(brief(result, "member")) == {member}
        count = sum(target == "sm_90" for target, _, _ in usage)
        result = audit(tilework, wheel, "--runs-on", "H100,V100", status=1)
        assert [(t["native"], t["failing"]) for t in result["targets"]] == [(count, 0), (0, count)]
    old, new = ({(target, name): count for target, name, count in usage} for usage in usages)
    grown = {(*key, old[key], new[key]) for key in old.keys() & new.keys() if new[key] > old[key]}
    result = audit(tilework, wheels[1], "--baseline", wheels[0], status=1)
    rows = brief(result, "check", "target", "name", "baseline", "value")
    assert {row[1:] for row in rows if row[0] == "registers" and row[1:3] in old} == grown != set()


def test_a_large_library_stays_readable(tilework):
    flags = [library("libcublas.so.13"), "--runs-on", "V100,H100", "--max-registers", 32]
    tilework.env["COLUMNS"] = "80"
    lines = tilework("audit", *flags, status=1).stdout.splitlines()
    assert len(lines) < 80
    assert max(map(len, lines)) <= 80
    one, two = (
        tilework("audit", *flags, "--json", "--threads", n, status=1).stdout for n in (1, 2)
    )
    assert one == two
    assert f"FAILED: {len(findings(json.loads(one)))} findings" in lines[-1]
