"""The system's Chromium, for tests and benchmarks."""

import shutil
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import av
from playwright.sync_api import sync_playwright

DIALOGUE = Path(__file__).parent.parent / "assets" / "dialogue.flac"
PATIENCE_SECONDS = 60
FLAGS = ["--disable-gpu", "--disable-quic", "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]


def convert(source, path, container, codec, layout="mono"):
    with av.open(source) as original, av.open(path, "w", container) as copy:
        stream = copy.add_stream(codec, rate=48_000, layout=layout)
        for frame in (*original.decode(audio=0), None):
            copy.mux(stream.encode(frame))
    return path


@contextmanager
def chromium(**options):
    """A browser context, whose microphone hears the dialogue example over and over."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "Chromium is not on PATH. Install it, as with `apt-get install chromium`."
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        microphone = convert(DIALOGUE, Path(folder, "microphone.wav"), "wav", "pcm_s16le")
        flags = [*FLAGS, f"--use-file-for-fake-audio-capture={microphone}"]
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        context = browser.new_context(reduced_motion="reduce", **options)
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        yield context


def open_page(browser, url, width=1280, colours="light"):
    """A new visitor, as each page has its own session. `page.problems` has console errors and foreign requests."""
    page = browser.new_page()
    page.set_viewport_size({"width": width, "height": 900})
    page.emulate_media(color_scheme=colours)
    page.problems = problems = []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda sent: sent.url.startswith((url, "data:", "blob:")) or problems.append(sent.url))
    page.goto(url)
    page.wait_for_function("typeof TermPlot === 'function'")
    return page


def wait_for_result(page):
    page.locator("#result .td-play:enabled").wait_for()
    page.locator(".td-working").wait_for(state="hidden")


def upload(page, path, into="#recording"):
    page.locator(f"{into} input[type=file]").set_input_files(path)
