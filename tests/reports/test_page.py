import random
import shutil

import pytest

from reports.html import write_report

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        pytest.skip("no Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens the report of some runs. It must raise no error and ask for no other file."""
    page, problems, file = browser.new_page(offline=True), [], tmp_path / "index.html"
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on(
        "request", lambda x: x.url.startswith((file.as_uri(), "blob:", "data:")) or problems.append(x.url)
    )

    def open_report(*runs):
        write_report(runs, file)
        page.goto(file.as_uri())
        page.wait_for_selector("#cases tbody tr")
        return page

    yield open_report
    page.close()
    assert not problems


def test_the_controls(saved, opened):
    cases = [
        saved.case(f"shape:{n}", error=n / 16, data_type=["float32", "float16"][n % 2]) for n in range(60)
    ]
    page = opened(saved.run("a", cases), saved.run("b", [saved.case("odd", "failed", device="GPU")]))
    table, shown = page.locator("#cases"), page.locator("#cases .range")
    first = table.locator("tbody td.id").first
    expect(page.locator("h1")).to_have_text("Failed")
    expect(first).to_have_text("odd")

    table.get_by_role("button", name="Next").click()
    expect(shown).to_contain_text("50 of 61")
    table.get_by_role("button", name="Error").click()
    expect(table.locator("tbody td.id").nth(1)).to_have_text("shape:59")
    table.get_by_role("button", name="Error").click()
    expect(first).to_have_text("shape:0")
    table.get_by_role("searchbox").fill("SHAPE:5 float16")
    expect(shown).to_contain_text("of 6")
    table.get_by_label("Status").select_option(label="failed")
    expect(shown).to_have_text("No row matches")
    table.get_by_role("button", name="Clear").click()
    expect(shown).to_contain_text("of 61")

    page.locator("#matrix .chip", has_text="float16").click()
    expect(shown).to_contain_text("of 30")
    page.get_by_role("button", name="List its cases").click()
    expect(table.locator("tbody tr")).to_have_count(1)
    page.locator(".failure > summary").click()
    expect(page.get_by_text("3 are wrong")).to_be_hidden()
    table.get_by_role("link", name="wrong at the border").click()
    expect(page.get_by_text("3 are wrong")).to_be_in_viewport()

    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.locator("#theme").click()
    expect(page.locator("body")).not_to_have_css("background-color", light)


def test_hostile_names_stay_text_on_a_narrow_screen(saved, opened):
    page = opened(saved.hostile_run())
    page.set_viewport_size({"width": 360, "height": 700})
    for part in ("#what-failed", "#not-checked", "#conditions", "#failures", "#matrix", "#speed", "#mutants"):
        expect(page.locator(part)).to_contain_text("<img src=x")
    page.locator("#matrix .chip.failed").click()
    expect(page.locator("#cases tbody tr")).to_have_count(1)
    expect(page.locator("#cases tbody")).to_contain_text("<img src=x")
    assert page.locator("img").count() == 0 and page.locator("script").count() == 2
    assert page.evaluate("[window.hacked, document.documentElement.scrollWidth]") == [None, 360]


def test_a_hundred_thousand_cases_fit_in_five_megabytes(saved, opened, tmp_path):
    rng = random.Random(0)

    def case(number):
        name = f"function:f{number % 16}/fill:uniform/shape:{rng.randrange(4000)}x{number}"
        times = {key: float(f"{rng.random():.3g}") for key in ("seconds", "kernel_seconds")}
        where = {"operator": f"operator{number % 55}", "error": round(4 * rng.random(), 5)}
        return saved.case(name, "passed" if number % 50 else "failed", **times, **where)

    page = opened(saved.run("a", [case(number) for number in range(100_000)]))
    assert (tmp_path / "index.html").stat().st_size < 5e6
    expect(page.locator(".totals")).to_contain_text("98,000 passed")
    page.locator("#cases").get_by_role("searchbox").fill("x99999")
    expect(page.locator("#cases tbody tr")).to_have_count(1)
