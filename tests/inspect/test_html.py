"""The page that --html writes, as headless Chromium shows it."""

import os
import re
import shutil
import zipfile

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.inspect.oracles import json_of
from tests.inspect.samples import SEVEN_ZIP, TINY_PTX

pytestmark = pytest.mark.slow

TILES = "#map > .tile"
PLACEHOLDER = "k" * 60
MANY = 50_000


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium-headless-shell")
    assert program
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, ignore_default_args=["--hide-scrollbars"]
        )
        yield browser
        browser.close()


@pytest.fixture
def show(tilework, browser):
    """Writes a page and opens it. An error in the console, or a request, fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 900}, offline=True)
    page = context.new_page()
    path = tilework.folder / "page.html"
    trouble = []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", trouble.append)
    page.on("request", lambda sent: sent.url.startswith(path.as_uri()) or trouble.append(sent.url))

    def write_and_open(*args, command="size", status=0):
        tilework(command, *args, "--html", path, status=status)
        page.goto(path.as_uri())
        page.wait_for_selector("#crumbs button")
        return page

    yield write_and_open
    context.close()
    assert not trouble


def rows(page):
    """The table's rows, each by heading."""
    headings = page.locator("#headings th").all_text_contents()
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return [
        dict(zip(headings, row, strict=True))
        for row in page.locator("#rows tr").evaluate_all(cells)
    ]


def column(page, heading):
    return [row[heading] for row in rows(page)]


def tile(page, name):
    return page.locator("#map").get_by_role("button", name=re.compile(f"^{re.escape(name)},"))


def zoom(page, name):
    """Clicks a tile's heading, since its middle belongs to the tiles inside it."""
    tile(page, name).click(position={"x": 2, "y": 2})


def expect_crumbs(page, *names):
    expect(page.locator("#crumbs button")).to_have_text(list(names))


def choose(page, measure):
    button = page.get_by_role("button", name=measure.capitalize(), exact=True)
    button.click()
    expect(button).to_have_attribute("aria-pressed", "true")


def sort(page, heading):
    page.locator("#headings").get_by_role("button", name=heading).click()


def ptx_with(names):
    return TINY_PTX.split(".entry")[0] + "".join(f".entry {name}() {{ ret; }}\n" for name in names)


@pytest.fixture
def fatbin(tilework, samples):
    return tilework.write(samples.fatbin("-Xfatbin=-compress-all").read_bytes(), "k.fatbin")


@pytest.fixture
def wheel(tilework, samples):
    with zipfile.ZipFile(tilework.folder / "w.whl", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(samples.fatbin(), "lib/one.bin")
        archive.write(samples.cubin("sm_80"), "lib/two.bin")
        archive.write(samples.cubin("sm_80"), "lib/copy.bin")
        archive.write(samples.bundle(), "lib/amd.bin")
    return "w.whl"


@pytest.mark.parametrize("measure", ["stored", "unpacked", "decoded"])
def test_areas_are_in_proportion(tilework, show, wheel, measure):
    total = json_of(tilework, "size", wheel, "--by", "target")["total"]
    sizes = {group["name"]: group[f"{measure}_bytes"] for group in total["children"]}
    page = show(wheel, "--by", "target,kernel")
    choose(page, measure)
    frame = page.locator("#map").bounding_box()
    boxes = []
    for each in page.locator(TILES).all():
        name = each.get_attribute("aria-label").rpartition(", ")[0]
        size = sum(sizes.values()) if name.endswith(" smaller") else sizes.pop(name)
        boxes.append(box := each.bounding_box())
        share = box["width"] * box["height"] / (frame["width"] * frame["height"])
        assert share == pytest.approx(size / total[f"{measure}_bytes"], rel=0.01)
    assert sum(box["width"] * box["height"] for box in boxes) == pytest.approx(
        frame["width"] * frame["height"], rel=0.002
    )

    def overlap(a, b, start, length):
        return min(a[start] + a[length], b[start] + b[length]) - max(a[start], b[start])

    for i, a in enumerate(boxes):
        assert overlap(a, frame, "x", "width") > a["width"] - 1
        assert overlap(a, frame, "y", "height") > a["height"] - 1
        for b in boxes[:i]:
            assert min(overlap(a, b, "x", "width"), overlap(a, b, "y", "height")) < 0.1


def test_estimates_are_marked(show, fatbin):
    page = show(fatbin)
    expect(page.locator("#measures button")).to_have_text(["Stored", "Decoded"])
    assert "~" not in tile(page, "sm_90a").get_attribute("aria-label")
    zoom(page, "sm_90a")
    tile(page, "stack").hover()
    expect(page.get_by_role("tooltip")).to_contain_text(re.compile(r"stack.*Stored~.*Decoded\d"))
    assert "~" in tile(page, "stack").get_attribute("aria-label")
    choose(page, "decoded")
    assert "~" not in tile(page, "stack").get_attribute("aria-label")


def test_zooming_filters_the_table(show, fatbin):
    page = show(fatbin)
    expect_crumbs(page, fatbin)
    everything = page.locator("#count").text_content()
    zoom(page, "sm_80")
    expect_crumbs(page, fatbin, "sm_80")
    assert set(column(page, "Target")) == {"sm_80"}
    zoom(page, "stack")
    expect(tile(page, "stack")).to_have_attribute("aria-current", "true")
    listed = [("stack", "cubin"), ("stack", "ptx")]
    assert [(row["Name"], row["Kind"]) for row in rows(page)] == listed
    page.reload()
    assert [(row["Name"], row["Kind"]) for row in rows(page)] == listed
    page.go_back()
    expect(page.locator("#scope")).to_have_text("sm_80")
    page.go_back()
    expect_crumbs(page, fatbin)

    for way_out in ("#crumbs button >> nth=0", "#scope"):
        zoom(page, "sm_90a")
        expect_crumbs(page, fatbin, "sm_90a")
        page.locator(way_out).click()
        expect_crumbs(page, fatbin)
        expect(page.locator("#count")).to_have_text(everything)


@pytest.mark.parametrize("by", ["file", "member", "section", "target", "kind", "family", "kernel"])
def test_each_tile_lists_its_kernels(tilework, samples, show, wheel, by):
    files = [wheel, samples.fatbin(suffix=".o", output="-c")]
    total = json_of(tilework, "size", *files, "--by", by)["total"]
    page = show(*files, "--by", by)
    for index, group in list(enumerate(total["children"]))[:8]:
        page.goto(f"{page.url.partition('#')[0]}#stored/{index}")
        expect(page.locator("#count")).to_have_text(f"{group['kernels']} of {total['kernels']}")


def test_the_keyboard_zooms(show, fatbin):
    page = show(fatbin)
    second = page.locator(TILES).nth(1).get_attribute("aria-label").split(",")[0]
    page.get_by_role("button", name="Decoded").focus()
    for key in ("Tab", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect_crumbs(page, fatbin, second)
    expect(page.locator(TILES).first).to_be_focused()
    page.keyboard.press("Escape")
    expect_crumbs(page, fatbin)
    expect(tile(page, second)).to_be_focused()


@pytest.mark.parametrize("address", ["stored/99/1", "unpacked", "constructor/0+9999", "%"])
def test_a_stale_address_still_shows_something(show, fatbin, address):
    page = show(fatbin)
    page.goto(f"{page.url}#{address}")
    page.reload()
    assert page.locator(TILES).count() > 1


def test_the_table_agrees_with_inspect(tilework, show, samples):
    files = [samples.cubin(), samples.code_object()]
    expected = []
    for file in json_of(tilework, "inspect", *files, "--kernels", "--demangle")["files"]:
        for kernel in file["kernels"]:
            registers = kernel["registers"]["physical"] or kernel["registers"]["vgpr"]
            facts = [kernel[k] for k in ("shared_bytes", "private_bytes", "spills", "code_bytes")]
            numbers = ["\u2013" if n is None else f"{n:,}" for n in (registers, *facts)]
            occupancy = [f"{kernel['occupancy']['percent']}%", kernel["occupancy"]["limited_by"]]
            expected.append([kernel["demangled"], kernel["target"], *numbers, *occupancy])
    page = show(*files, command="inspect")
    found = []
    for file in files:
        page.get_by_role("searchbox").fill(file.name)
        assert set(column(page, "File")) == {file.name}
        found += [[v for k, v in row.items() if k not in ("File", "Kind")] for row in rows(page)]
    assert sorted(found) == sorted(expected)


def test_unknown_sorts_last(show, fatbin):
    page = show(fatbin)
    assert not {"File", "Member"} & set(rows(page)[0])
    page.get_by_role("searchbox").fill("sm_80 ed")
    for descending in (True, False):
        sort(page, "Registers")
        kinds, registers = column(page, "Kind"), column(page, "Registers")
        known = [int(count) for count in registers[: kinds.count("cubin")]]
        assert len(set(known)) > 1
        assert known == sorted(known, reverse=descending)
        assert set(registers[len(known) :]) == {"\u2013"}


def test_search_and_selection(show, fatbin):
    page = show(fatbin)
    sort(page, "Target")
    for query in ("DEMO::scale<double cubin", "_ZN4demo5scale cubin"):
        page.get_by_role("searchbox").fill(query)
        assert column(page, "Target") == ["sm_80", "sm_90a", "sm_100f"]
    page.locator("#rows tr").first.click()
    expect(page.locator("#detail dd").first).to_have_text("demo::scale<double, 3>(double*)")
    page.get_by_role("searchbox").fill(".*")
    assert rows(page) == []
    expect(page.locator("#detail")).to_be_hidden()


def test_panels(tilework, show, wheel):
    sizes = json_of(tilework, "size", wheel, "--compress-modes=all")
    page = show(wheel, "--compress-modes=all")
    for panel, key in [
        ("targets", "target_savings"),
        ("duplicates", "duplicates"),
        ("modes", "compress_modes"),
    ]:
        assert page.locator(f"#{panel} tbody tr").count() == len(sizes[key]) > 0
    top = max(sizes["target_savings"], key=lambda row: row["stored_bytes"])
    saving = f"~{top['stored_bytes'] / 1000:.1f} kB"
    expected = [top["target"], top["kind"], str(top["objects"]), saving]
    assert page.locator("#targets tbody tr").first.locator("td").all_text_contents() == expected
    page.locator("#duplicates").get_by_role("button", name="stack").click()
    assert set(column(page, "Name")) == {"stack"}
    assert set(column(page, "Member")) == {"one.bin", "two.bin", "copy.bin"}


def test_a_plain_file_has_nothing_to_warn_of(show, samples):
    page = show(samples.cubin())
    for absent in ("#problems", "#duplicates", "#modes"):
        expect(page.locator(absent)).to_be_hidden()


HOSTILE = {
    b"</script><img src=x onerror=alert(1)>": None,
    b"<!--<script>": None,
    b"\"'`${1}\\&amp;{script}{data}": None,
    b"__proto__": None,
    b"constructor": None,
    "\U0001f600 caf\xe9".encode(): None,
    "\U0001f601 caf\xe8".encode(): None,
    b"a\x1b[2J\r\nb": r"a\x1b[2J\x0d\x0ab",
    b"\xff\xc0\x80": r"\xff\xc0\x80",
    "\u202e\u2028".encode(): r"\xe2\x80\xae\xe2\x80\xa8",
}


def test_names_stay_text(tilework, samples, show):
    cubin = samples.assemble(TINY_PTX.replace("tiny", PLACEHOLDER)).read_bytes()
    path = os.fsdecode(b"<!--<b>\xff.zip")
    with zipfile.ZipFile(tilework.folder / path, "w") as archive:
        for name in HOSTILE:
            renamed = cubin.replace(PLACEHOLDER.encode(), name.ljust(len(PLACEHOLDER), b"\0"))
            archive.writestr(name.decode("latin-1"), renamed)
        archive.writestr("</script><i>", samples.tiny_fatbin().read_bytes()[:100])
    page = show(path, "--by", "kernel", status=1)
    expect(page.locator("h1")).to_have_text(r"<!--<b>\xff.zip")
    expect(page.locator("#problems")).to_contain_text("</script><i>")
    names = [shown or name.decode() for name, shown in HOSTILE.items()]
    assert sorted(column(page, "Name")) == sorted(names)
    for name in names:
        page.locator(TILES).get_by_text(name, exact=True).click()
        expect(page.locator("#scope")).to_have_text(name)
        page.locator("#rows tr").click()
        expect(page.locator("#detail dd").first).to_have_text(name)
    assert page.locator("img, b, i").count() == 0
    assert page.locator("script").count() == 2


@pytest.mark.parametrize("content", [b"", b"only words"])
def test_no_gpu_code(tilework, show, content):
    page = show(tilework.write(content, "plain"))
    expect(page.locator("#totals")).to_contain_text("GPU codeNone")
    assert page.locator(TILES).count() == bool(content)
    expect(page.locator("#kernels")).to_be_hidden()
    expect(page.locator("#problems")).to_be_hidden()


def test_gaps_are_told(tilework, samples, show):
    hidden = tilework.write(SEVEN_ZIP, "code.7z")
    page = show(hidden, status=1)
    expect(page.locator("#problems")).to_contain_text(
        re.compile("not be read.*does not open", re.S)
    )
    page = show(tilework.write(samples.fatbin().read_bytes()[:-900], "cut"), status=1)
    expect(page.locator("#problems")).to_contain_text(re.compile("not be read.*cut short", re.S))
    expect(page.locator("#totals")).to_contain_text("Kernels\u2265")


def test_a_narrow_window_does_not_scroll_sideways(show, wheel):
    page = show(wheel, "--compress-modes=all")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.locator("html").evaluate("html => html.scrollWidth") <= 360


def test_many_kernels(tilework, show):
    page = show(tilework.write(ptx_with(f"kernel_{i}" for i in range(MANY)), "many.ptx"))
    assert (tilework.folder / "page.html").stat().st_size < 30 * MANY
    expect(page.locator("#count")).to_have_text("50,000")
    sort(page, "Name")
    assert column(page, "Name")[:11] == [f"kernel_{i}" for i in range(11)]
    last = page.locator("#rows tr").last
    page.locator("#scroller").hover()
    page.mouse.wheel(0, 100 * MANY)
    expect(last).to_contain_text("kernel_49999")
    expect(last).to_be_in_viewport(ratio=0.9)
    assert page.locator("#rows tr").count() < 50
    assert page.locator("*").count() < 3000
    for key, name in [("Home", "kernel_0"), ("End", "kernel_49999"), ("ArrowUp", "kernel_49998")]:
        page.locator("#table").press(key)
        expect(page.locator("#rows [aria-selected=true] td").first).to_have_text(name)
    page.get_by_role("searchbox").fill("_4321")
    assert column(page, "Name") == ["kernel_4321", *(f"kernel_4321{i}" for i in range(10))]

    # The tiles that were merged can be opened in turn.
    rest = page.locator(TILES).last
    name = rest.get_attribute("aria-label").rpartition(", ")[0]
    rest.click()
    expect_crumbs(page, "many.ptx", name)
    assert not rest.get_attribute("aria-label").startswith(name)


def test_the_last_row_is_reached_after_the_window_widens(tilework, show):
    page = show(tilework.write(ptx_with(f"k{i}" for i in range(100)), "some.ptx"))
    page.set_viewport_size({"width": 500, "height": 900})
    sort(page, "Name")
    page.set_viewport_size({"width": 1280, "height": 900})
    page.locator("#table").press("End")
    expect(page.locator("#rows tr").last).to_contain_text("k99")


def test_the_page_is_the_same_on_any_number_of_threads(tilework, wheel):
    for threads in (1, 4):
        tilework("size", wheel, "--threads", threads, "--html", threads)
    assert (tilework.folder / "1").read_bytes() == (tilework.folder / "4").read_bytes()
