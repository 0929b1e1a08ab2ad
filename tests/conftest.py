import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    # Not kept for the session: Playwright's event loop would stand in the way of Dask's.
    sync_api = pytest.importorskip("playwright.sync_api")
    with sync_api.sync_playwright() as playwright:
        executable = shutil.which("chromium") or playwright.chromium.executable_path
        if not shutil.which(executable):
            pytest.skip("Chromium is not installed")
        chromium = playwright.chromium.launch(executable_path=executable)
        yield chromium
        chromium.close()


@pytest.fixture
def browser_page(browser):
    """A Chromium tab. The test fails if a page asks for the network, or a script errs or alerts."""
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    faults = []

    def refuse(route):
        faults.append(f"request for {route.request.url}")
        route.abort()

    def dismiss(dialog):
        faults.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    page.route(lambda url: url.startswith("http"), refuse)
    page.on("dialog", dismiss)
    page.on("pageerror", lambda error: faults.append(f"script error: {error}"))
    yield page
    page.close()
    assert faults == []
