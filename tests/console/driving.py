"""Finds things on the page as a person does: by their role and their words."""

from playwright.sync_api import expect

DROP = """(zone, [name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
MOST_TABS = 60


class Console:
    def __init__(self, page):
        self.page = page
        self.alert = page.get_by_role("alert")

    def sign_in(self, key, address=""):
        self.open(address)
        self.field("Key").fill(key)
        self.page.keyboard.press("Enter")
        expect(self.button("Sign out")).to_be_visible()

    def open(self, address):
        self.page.goto(f"{self.page.url.partition('#')[0]}#/{address}")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True).locator("visible=true")

    def shows(self, text):
        expect(self.page.locator("main")).to_contain_text(text, use_inner_text=True)

    def shows_plot(self, title):
        image = self.page.get_by_role("img", name=title, exact=True)
        assert image.evaluate("async (image) => (await image.decode(), image.naturalWidth)") > 0

    def choose_method(self, method):
        self.page.get_by_text("More options").click()
        self.field("Method").select_option(method)

    def skip_galleries(self):
        """Each plot costs a child process, which a test that only passes by can do without."""
        self.page.route("**/plots", lambda route: route.fulfill(json={"items": []}))

    def drop(self, label, name, text):
        self.page.locator(".drop", has_text=label).evaluate(DROP, [name, text])

    def table(self, name):
        """The text of each cell, by row."""
        region = self.page.get_by_role("region", name=name, exact=True)
        return region.evaluate(
            "(box) => [...box.querySelectorAll('tbody tr')]"
            ".map((row) => [...row.cells].map((cell) => cell.innerText))"
        )

    def download(self, button):
        with self.page.expect_download() as started:
            self.button(button).click()
        return started.value.path().read_text("utf-8-sig")

    def tab_to(self, control):
        control.wait_for(state="attached")
        for _ in range(MOST_TABS):
            if control.evaluate("(control) => control === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"Tab does not reach {control}")

    def fits_the_screen(self):
        return self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
