"""The admin page in Chromium. Each step waits until the view that it leads to is the one shown.

Set ADMIN_TEST_DELAY_MS to hold each of the page's calls back by up to so long, which brings races to light.
"""

import csv
import io
import json
import os
import re

from playwright.sync_api import expect

from tests.support.parts import wait_for

__all__ = ["Screen", "expect"]

TIMEOUT_MS = 60_000
PHONE = {"width": 360, "height": 740}
_DELAYED_FETCH = """{
  const quick = fetch, pause = () => new Promise((go) => setTimeout(go, DELAY_MS * (0.25 + Math.random() / 4)));
  window.fetch = (...given) => pause().then(() => quick(...given)).then((answer) => pause().then(() => answer));
}"""
# A toast lasts a few seconds, which a busy machine can miss.
_KEEP_TOASTS = """addEventListener("DOMContentLoaded", () => {
  window.toasts = [];
  const keep = (changes) => toasts.push(...changes.flatMap((each) => [...each.addedNodes].map((it) => it.textContent)));
  new MutationObserver(keep).observe(document.getElementById("toasts"), { childList: true });
})"""

expect.set_options(timeout=TIMEOUT_MS)


class Screen:
    """One tab."""

    def __init__(self, page):
        self.page, self.main = page, page.locator("main")
        page.set_default_timeout(TIMEOUT_MS)
        page.add_init_script(_KEEP_TOASTS)
        if delay_ms := os.environ.get("ADMIN_TEST_DELAY_MS"):
            page.add_init_script(_DELAYED_FETCH.replace("DELAY_MS", str(int(delay_ms))))

    def sign_in(self, url, token):
        self.page.goto(url)
        self.fill(token=token)
        self.page.keyboard.press("Enter")
        self.page.locator("aside").wait_for()
        self.settle()

    def settle(self):
        """Wait until what is shown answers to the address."""
        is_shown = "document.querySelector('main')?.dataset.shown === location.hash"
        wait_for(lambda: self.page.evaluate(is_shown), TIMEOUT_MS / 1000)

    def visit(self, address):
        self.page.evaluate("(address) => { location.hash = address; }", f"#/{address}")
        self.settle()

    def open(self, view):
        self._follow(self.page.locator("aside").get_by_role("link", name=view, exact=True))

    def follow(self, link):
        self._follow(self.main.get_by_role("link", name=link, exact=True))

    def sort_by(self, column):
        self._follow(self.main.locator("th a").filter(has_text=re.compile(f"^{column}$")))

    def _follow(self, link):
        address = link.get_attribute("href")
        link.click()
        self.page.locator(f"main[data-shown={json.dumps(address)}]").wait_for()

    def search(self, text):
        self.main.get_by_role("searchbox").fill(text)
        self.page.keyboard.press("Enter")
        self.settle()

    def field(self, name):
        return self.main.locator(f"[name={name}]")

    def fill(self, **values):
        for name, value in values.items():
            self.field(name).fill(value)

    def press(self, button, within=None):
        (within or self.main).get_by_role("button", name=button, exact=True).click()

    def choose(self, menu, item):
        self.main.locator("summary").get_by_text(menu, exact=True).click()
        self.main.locator(".menu[open]").get_by_text(item, exact=True).click()

    def confirm(self, verb):
        self.press(verb, self.page.get_by_role("dialog"))

    def expect_toast(self, text):
        wait_for(lambda: any(text in each for each in self.page.evaluate("window.toasts")), TIMEOUT_MS / 1000)

    def panel(self, title):
        return self.main.locator(f"section[data-key={json.dumps(title, ensure_ascii=False)}]")

    def row(self, text):
        return self.main.locator("tbody tr").filter(has_text=text)

    def figure(self, key):
        return self.main.locator(f"[data-figure={key}]")

    def column(self, number):
        """The cells of the view's last table."""
        self.settle()
        return self.main.locator("table").last.locator(f"td:nth-child({number})").all_inner_texts()

    def download_csv(self, table, menu="Download"):
        """The file's name, and its rows."""
        self.main.locator("summary").get_by_text(menu, exact=True).click()
        with self.page.expect_download() as download:
            self.press("CSV", self.main.get_by_role("group", name=table, exact=True))
        text = download.value.path().read_bytes().decode("utf-8-sig")
        return download.value.suggested_filename, list(csv.DictReader(io.StringIO(text, newline="")))

    def overflow_px(self):
        return self.page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")
