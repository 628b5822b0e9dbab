import shutil

import pytest

from mfcgpe_dist.cli.main import main

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture(scope="module", params=["report", "evaluate", "compare"])
def written(request, browser, hostile, tmp_path_factory):
    (model, data), out = hostile, tmp_path_factory.mktemp("page") / "page.html"
    study = [data, "--runs", 1, "--shots", 2, "--generations", 1, "--backend", "local"]
    arguments = {
        "report": [model, data, "--out", out],
        "evaluate": [*study, "--report", out],
        "compare": [*study, "--methods", "paper", "--shots-curve", "2,3", "--report", out],
    }
    assert main([request.param, *map(str, arguments[request.param])]) == 0
    return out


@pytest.mark.parametrize("width", [1280, 360])
def test_a_page_fits_fetches_nothing_and_keeps_labels_as_text(
    browser, written, hostile_labels, width
):
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(written.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [written.as_uri()]
    assert complaints == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("script, [onerror]").count() == 0
    assert all(label in page.inner_text("#confusion") for label in hostile_labels)
    figures = page.locator(".chart > svg, .tree, img").evaluate_all(
        "all => all.map(figure => figure.getBoundingClientRect().toJSON())"
    )
    assert figures
    assert all(box["width"] > 150 and box["height"] > 50 for box in figures)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_a_page_prints_within_the_sheet(browser, written):
    page = browser.new_page(viewport={"width": 688, "height": 1000})  # A4 less its margins
    page.goto(written.as_uri())
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 688
    assert page.pdf(format="A4").startswith(b"%PDF")
