"""The system's Chromium, for tests and benchmarks."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

FLAGS = ["--disable-gpu", "--disable-quic", "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]


@contextmanager
def chromium(microphone=None):
    """`microphone` is a WAV file for it to hear, once, from the moment that a page asks."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "Chromium is not on PATH. Install it, as with `apt-get install chromium`."
    flags = FLAGS + ([f"--use-file-for-fake-audio-capture={microphone}%noloop"] if microphone else [])
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=flags)


def open_page(browser, url, **options):
    """A new visitor. `page.problems` gathers console errors and requests to other hosts."""
    page = browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | options).new_page()
    page.set_default_timeout(60_000)
    page.problems = problems = []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda sent: sent.url.startswith((url, "data:", "blob:")) or problems.append(sent.url))
    page.goto(url)
    page.wait_for_function("window.Plotly")
    return page


def wait_for_result(page):
    page.locator("#result .td-play:enabled").wait_for()
    page.locator(".td-working").wait_for(state="hidden")


def upload(page, path, into="#recording"):
    page.locator(f"{into} input[type=file]").set_input_files(path)
