"""Chromium, for the tests that use the service as a person does."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def open_page(executable):
    """A page that fails its test if it throws or asks for anything beyond this machine."""
    faults = []

    def keep_local(route):
        if route.request.url.startswith("http://127.0.0.1:"):
            route.continue_()
        else:
            faults.append(route.request.url)
            route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(60_000)
        page.route("**/*", keep_local)
        page.on("pageerror", lambda error: faults.append(str(error)))
        yield page
        browser.close()
    assert faults == []
