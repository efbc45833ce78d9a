"""Uses the page in headless Chromium, from a local file."""

import json
import shutil

import pytest

from support import MIB
from support.edits import ODD_NAMES, place, with_names, with_text_everywhere
from support.large_report import large_report
from support.reports import site_of

pytestmark = pytest.mark.viewers

ENTER, ESCAPE = "\ue007", "\ue00c"  # WebDriver's codes for the keys.


@pytest.fixture(scope="session")
def browser():
    # Imported here, since the other slow suites collect this file without installing Selenium.
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    for flag in [
        "--headless=new",
        "--no-sandbox",  # CI runs as root.
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--window-size=1280,1400",
    ]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    driver.actions = lambda: webdriver.ActionChains(driver)
    yield driver
    driver.quit()


class Page:
    def __init__(self, browser):
        self.browser = browser

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.browser.execute_script(script, selector)

    def button(self, within, start):
        buttons = self.browser.find_elements("css selector", f"{within} button")
        script = "return arguments[0].map((e) => e.ariaLabel ?? e.textContent)"
        labels = self.browser.execute_script(script, buttons)
        return buttons[[label.startswith(start) for label in labels].index(True)]

    def width_of(self, start):
        """A frame's share of the flame graph's width."""
        return self.button("#flame", start).size["width"] / self.one("#flame").size["width"]

    def chart(self, path):
        chart = "Chart.getChart(document.querySelector('canvas'))"
        return self.browser.execute_script(f"return {chart}.{path}")

    @property
    def sites(self):
        return self.texts("#sites td button code")


@pytest.fixture
def show(browser, render, build, tmp_path, request):
    """show(report) -> Page. Afterwards the page must have logged and asked for nothing."""
    path = tmp_path / "report.html"

    def open_page(report):
        path.write_bytes(render(report, "html"))
        browser.get(path.as_uri())
        return Page(browser)

    browser.get_log("performance")
    yield open_page
    (build / "screenshots").mkdir(exist_ok=True)
    browser.save_screenshot(str(build / "screenshots" / f"{request.node.originalname}.png"))
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requests = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
    urls = {r["request"]["url"] for r in requests if r["documentURL"] == path.as_uri()}
    assert {url for url in urls if not url.startswith("data:")} == {path.as_uri()}


def test_the_diagnosis_comes_first(show, report_of):
    report = report_of("greedily")
    page = show(report)
    assert "malloc failed: 1125899906842624 bytes" in page.one("article.fault summary").text
    assert page.texts(".badge") == ["too_large"]
    parts = dict(zip(page.texts("article dt"), page.texts("article dd"), strict=True))
    assert parts["next"] == report["processes"][0]["failures"][0]["next"]
    assert parts["at"].startswith(place("ask_too_much"))
    assert page.one("article").location["y"] < page.one("#tiles").location["y"]
    assert not page.one("#text pre").is_displayed()


def test_the_gate_names_the_line(show, report_of):
    card = show(report_of(BUDGET="heap=10MiB")).one("article.fault").text
    assert card.startswith("gate failed") and place("load_stock") in card
    assert show(report_of(BUDGET="heap=1GiB")).texts("article.good summary") == ["gate passed"]


def test_the_chart_has_the_timeline_and_a_near_limit(show, report_of):
    report = report_of("slowly")
    report["limit"].update(kind="cgroup", bytes=128 * MIB, used_bytes=120 * MIB)
    page = show(report)
    (heap,) = [each for each in page.chart("data.datasets") if each["label"] == "Heap"]
    assert heap["data"] == [{"x": p["seconds"], "y": p["heap_bytes"]} for p in report["timeline"]]
    assert page.chart("scales.y.max") > 128 * MIB
    assert page.one(".tile.fault strong").text == "94% of 128 MiB"

    report["limit"]["bytes"] = 64 * 1024 * MIB
    page = show(report)
    assert page.chart("scales.y.max") < 128 * MIB
    assert "64.0 GiB, is far above" in page.one("#chart-caption").text


def test_a_run_with_nothing_to_show(show, watch):
    page = show({**watch("true").report, "timeline": []})
    assert "too short" in page.one("#chart-caption").text
    assert page.one("#flame-status").text.startswith("No call site in heap")


def test_the_flame_graph_follows_the_figure_and_the_space(show, report_of):
    page = show(report_of())
    assert page.width_of(f"{place('load_stock')} · 48.0 MiB") == pytest.approx(0.75, abs=0.01)
    page.button("#measures", "Live at exit").click()
    assert page.width_of(place("keep_receipt")) == pytest.approx(1, abs=0.01)
    assert not any("load_stock" in label for label in page.texts("#flame button"))
    page.button("#spaces", "mapped").click()
    assert page.width_of("map_ledger") == 1 and len(page.sites) == 1


def test_zooming_in_and_out(show, report_of):
    page = show(report_of())
    page.button("#flame", "keep_receipt").click()
    assert page.width_of("keep_receipt") == 1 and len(page.texts("#flame .above")) == 2
    page.one("#unzoom").click()
    assert page.width_of("keep_receipt") == pytest.approx(0.25, abs=0.01)
    page.button("#flame", "keep_receipt").send_keys(ENTER)
    assert page.width_of("keep_receipt") == 1
    page.browser.actions().send_keys(ESCAPE).perform()
    assert not page.one("#unzoom").is_displayed()


def test_pointing_at_a_frame_gives_its_path_and_share(show, report_of):
    page = show(report_of())
    page.browser.actions().move_to_element(page.button("#flame", "load_stock")).perform()
    assert page.one("#tooltip").text.endswith("tests/programs/shop.cpp\n48.0 MiB (75%)")


def test_search_marks_frames_and_filters_the_table(show, report_of):
    page = show(report_of())
    page.browser.actions().send_keys("/RECEIPT").perform()
    assert page.one("#flame .match") == page.button("#flame", place("keep_receipt"))
    assert len(page.texts("#flame .match")) == 1
    assert page.one("#flame-status").text == "Matching: 16.0 MiB (25%)."
    assert page.sites == [place("keep_receipt")]
    page.one("#search").send_keys("(.*")
    assert page.sites == [] and page.one("#flame-status").text == "No frame matches."


def test_every_frame_shows_the_runtime(show, report_of):
    page = show(report_of())
    assert page.texts("#flame .runtime") == []
    page.one("#every-frame").click()
    assert any(label.startswith("_start") for label in page.texts("#flame .runtime"))


def test_the_table_sorts_and_opens_stacks(show, report_of):
    page = show(report_of())
    assert page.sites[0] == place("load_stock")
    page.button("#sites th", "Live at exit").click()
    assert page.sites[0] == place("keep_receipt")
    page.button("#sites th", "Live at exit").click()
    assert page.sites[-1] == place("keep_receipt")
    page.button("#sites td", "load_stock").click()
    assert [name.split()[0] for name in page.texts(".details code")] == ["load_stock", "main"]


def test_sizes_read_as_in_the_text(show, report_of, render):
    sizes = [2**40 - 1, 1023 * MIB + MIB // 2, 104_805_172, 10_480_517, 1152, 1024, 1023]
    report = with_names(report_of(), [f"f{size}" for size in sizes])
    for site, size in zip(report["processes"][0]["sites"], sizes, strict=True):
        site["bytes_at_peak"] = size
    lines = render(report, "text").decode().splitlines()
    in_text = [" ".join(line.split()[:2]) for line in lines if "(a.cpp:1)" in line]
    assert show(report).texts("#sites td:nth-child(2)") == in_text


def test_phases_processes_and_estimates(show, watch, programs):
    report = watch("sh", "-c", f"{programs.shop}; {programs.shop}; :").report
    report["sample_bytes"] = MIB
    for process in report["processes"]:
        if process["name"] == "shop":
            site_of(process["sites"], "keep_receipt")["estimated"] = True
    page = show(report)
    assert page.texts("#sites td:nth-child(2)")[:2] == ["48.0 MiB", "~16.0 MiB"]
    assert page.texts("#flame button")[0] == "heap, each process at its own peak · ~128 MiB"
    assert page.texts("#phases code").count("stocking") == 2
    assert [name[:5] for name in page.texts("#processes code")][:2] == ["shop["] * 2


def test_names_stay_text(show, report_of):
    page = show(with_names(report_of(), ODD_NAMES))
    assert page.sites == [f"{name} (a.cpp:1)" for name in ODD_NAMES]
    for text in ODD_NAMES:
        page = show(with_text_everywhere(report_of("greedily"), text))
        page.button("#sites td", text).click()
        assert page.browser.title == f"memwatch: shop {text}"
        assert page.texts("h1") == [f"shop {text}"] and page.texts("dd.next") == [text]
        assert len(page.texts("script, img")) == 3


def test_the_theme_follows_the_system_and_the_button(show, report_of, browser):
    def prefer(scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def look():
        return page.one("body").value_of_css_property("color"), page.chart("options.color")

    page = show(report_of("slowly"))
    light = look()
    page.one("#theme").click()
    dark = look()
    assert dark[0] != light[0] and dark[1] != light[1]
    prefer("dark")
    page = show(report_of("slowly"))
    assert look() == dark
    prefer("light")


def test_the_text_shows_where_scripts_are_forbidden(show, report_of, browser):
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    page = show(report_of("greedily"))
    browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
    assert "[too_large]" in page.one("#text pre").text and not page.one("main").is_displayed()


def test_a_large_report_draws_only_what_can_be_seen(show):
    page = show(large_report(20_000))
    assert len(page.sites) == 20 and 20 < len(page.texts("#flame button")) < 15_000
    page.button("#sites", "Show more").click()
    assert len(page.sites) == 220
