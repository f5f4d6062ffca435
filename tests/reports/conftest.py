import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, and fails the test on any console error, dialog or request."""
    troubles, file = [], tmp_path / "report.html"
    contexts = []

    def open_page(html, width=1200, touch=False):
        file.write_text(html, encoding="utf-8")
        contexts.append(
            browser.new_context(
                timezone_id="America/New_York", offline=True, has_touch=touch, is_mobile=touch
            )
        )
        page = contexts[-1].new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on(
            "request",
            lambda request: not request.url.startswith(tmp_path.as_uri()) and troubles.append(request.url),
        )
        page.goto(file.as_uri())
        page.wait_for_selector("body[data-ready]", timeout=60_000)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert troubles == []
