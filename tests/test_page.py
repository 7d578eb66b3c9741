"""The served page, in Chromium. Every test also fails on a console error or a request to another host."""

import csv
import json
import re
import shutil

import av
import httpx
import pytest
from browsing import PATIENCE_SECONDS, chromium, convert, open_page, upload, wait_for_result
from made_up import MARKUP, made_up_result
from playwright.sync_api import expect
from serving import wait_until

from termdemo.catalogue import DATA_FOLDER
from termdemo.web.figure import write_html
from termdemo.web.files import DOWNLOADS

ASSETS = DATA_FOLDER / "assets"
expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, url):
    pages = []

    def visit(address=url, **options):
        pages.append(open_page(browser, address, **options))
        return pages[-1]

    yield visit
    for page in pages:
        page.close()
    assert [problem for page in pages for problem in page.problems] == []


def traces(page, within="#result"):
    """What plotly was last given, by name."""
    given = page.locator(f"{within} .td-graph").evaluate("graph => graph.data ?? []")
    return {trace["name"]: trace for trace in given if "name" in trace}


def wait_for_curves(page, names, within="#result"):
    wait_until(lambda: set(names) <= set(traces(page, within)))


def played_from(page, action):
    """Where `action` asks to play from. The player is held still there."""
    page.locator("#result audio").evaluate(
        "audio => { window.from = null; audio.play = async () => { from = audio.currentTime } }"
    )
    action()
    page.wait_for_function("from !== null && !document.querySelector('#result audio').seeking")
    return page.evaluate("from")


def set_threshold(page, model, value, within="#result"):
    page.locator(within).get_by_label(f"number input for {model} threshold").fill(str(value))


def download(page, label):
    with page.expect_download() as started:
        page.get_by_role("button", name=label, exact=True).click()
    return started.value


def choose_audio_only(page):
    page.get_by_text("Speakers, models and language").click()
    for label in ("ef", "eot", "Transcript"):
        page.get_by_role("checkbox", name=label, exact=True).uncheck()


def test_a_recording_can_be_read_heard_judged_again_and_taken_away(visit):
    page = visit()
    page.get_by_text("Speakers, models and language").click()
    upload(page, ASSETS / "dialogue.rttm", "#speakers")
    expect(page.locator("#speakers .file-preview")).to_be_visible()
    upload(page, ASSETS / "dialogue.flac")
    wait_for_result(page)
    wait_for_curves(page, ["ao", "ef", "eot"])
    lines = page.locator("#result .xy .js-line").evaluate_all("lines => lines.map((line) => line.getBBox().width)")
    assert sum(width > 800 for width in lines) >= 6  # Three curves and their thresholds.
    expect(page.locator("#transcript")).to_contain_text("bicycle")
    expect(page.locator("#result .textpoint", has_text="bicycle")).to_be_visible()
    expect(page.locator("#result .annotation")).to_have_text(["Agent", "Caller"])

    page.locator("#result .td-stage").press("Space")
    page.wait_for_function("document.querySelector('#result audio').currentTime > 0.2")
    page.locator("#result audio").evaluate("audio => audio.pause()")
    word = page.locator(".td-word", has_text="bicycle")
    assert played_from(page, word.click) == pytest.approx(float(word.get_attribute("data-seek")), abs=0.1)
    expect(word).to_have_class(re.compile("td-now"))
    area = page.locator("#result .nsewdrag").first
    middle = page.locator("#result .td-graph").evaluate("graph => graph.layout.xaxis.range[1] / 2")
    assert played_from(page, area.click) == pytest.approx(middle, abs=0.1)
    box, playhead = area.bounding_box(), page.locator("#result .td-playhead").bounding_box()
    assert playhead["x"] == pytest.approx(box["x"] + box["width"] / 2, abs=10)
    time = page.locator("#pauses .td-time").nth(2)
    assert played_from(page, lambda: time.press("Enter")) == pytest.approx(
        float(time.get_attribute("data-seek")), abs=0.1
    )

    verdict, interruptions = page.locator("#result .td-verdict strong"), page.locator("#changes .td-interruption")
    for model in ("ao", "eot", "ef"):
        set_threshold(page, model, 0)
    expect(verdict).to_have_text("Done")
    expect(interruptions).to_have_count(0)
    page.get_by_label("Only disagreements").check()
    expect(page.locator("#pauses tbody tr:visible")).to_have_count(0)
    page.get_by_label("range slider for ef threshold").press("End")
    expect(verdict).to_have_text("Not done")
    expect(page.locator("#pauses tbody tr:visible").first).to_be_visible()
    expect(page.locator("#interrupters")).to_contain_text("Caller")
    wait_for_curves(page, ["interruption"])

    files = {label: download(page, label) for label in DOWNLOADS}
    assert [file.suggested_filename for file in files.values()] == [f"dialogue{end}" for end in DOWNLOADS.values()]
    result = json.loads(files["JSON"].path().read_text())
    assert result["curves"]["ef"]["threshold"] == 1 and not result["verdict"]["terminal"]
    kinds = [row["kind"] for row in csv.DictReader(files["CSV"].path().open(encoding="utf-8-sig"))]
    assert kinds.count("interruption") == interruptions.count() > 0


def test_two_visitors_get_their_own_in_forms_that_browsers_cannot_play(visit, tmp_path):
    files = [
        convert(ASSETS / "finished.flac", tmp_path / "broadcast.mp2", "mp2", "mp2", "stereo"),
        convert(ASSETS / "dialogue.flac", tmp_path / "m4a-named.wav", "ipod", "aac"),
    ]
    pages = [visit(), visit()]
    for page, file in zip(pages, files, strict=True):
        choose_audio_only(page)
        upload(page, file)
    for page, file in zip(pages, files, strict=True):
        wait_for_result(page)
        wait_for_curves(page, ["ao"])
        expect(page.locator("#result .td-verdict aside b")).to_have_text(file.name)
        page.wait_for_function("document.querySelector('#result audio').duration > 0")
        with av.open(file) as sound:
            seconds = pytest.approx(sound.duration / av.time_base, abs=0.1)
        assert page.locator("#result audio").evaluate("audio => audio.duration") == seconds
        assert json.loads(download(page, "JSON").path().read_text())["duration"] == seconds
    set_threshold(pages[0], "ao", 0)
    set_threshold(pages[1], "ao", 1)
    for page, verdict in zip(pages, ("Done", "Not done"), strict=True):
        expect(page.locator("#result .td-verdict strong")).to_have_text(verdict)


def test_bad_input_is_named_and_markup_stays_text(visit, tmp_path):
    page = visit()
    (notes := tmp_path / "notes.mp3").write_text("not a recording")
    choose_audio_only(page)
    upload(page, notes)
    expect(page.get_by_text("notes.mp3 cannot be read")).to_be_visible()
    expect(page.locator(".td-working")).to_be_hidden()
    expect(page.locator("#result")).to_be_hidden()

    upload(page, shutil.copy(ASSETS / "dialogue.flac", tmp_path / "<img src=x>.flac"))
    wait_for_result(page)
    expect(page.locator("#changes")).to_be_hidden()
    with (speakers := tmp_path / "turns.csv").open("w") as file:
        csv.writer(file).writerows([("speaker", "start", "end"), (MARKUP, 0, 5), ("Bo", 5, 9)])
    upload(page, speakers, "#speakers")
    expect(page.locator("#result .annotation")).to_have_text([MARKUP, "Bo"])
    expect(page.locator("#changes")).to_contain_text(MARKUP)
    expect(page.locator("#changes")).to_be_visible()

    page.get_by_role("tab", name="Text").click()
    page.locator("#text textarea").fill(MARKUP)
    expect(page.locator(".td-shaded p")).to_have_text(MARKUP)
    expect(page.locator("#text-result .textpoint").first).to_have_text(MARKUP.split()[0])
    assert page.locator(".td img").count() == 0 and not page.evaluate("window.hacked")


def test_the_text_curve_follows_the_typing(visit):
    page = visit(width=390, colours="dark")
    page.get_by_role("tab", name="Text").click()
    box, verdict = page.locator("#text textarea"), page.locator("#text-result .td-verdict strong")
    box.fill("Agent: anything else?\nCaller: no")
    expect(page.locator(".td-shaded p")).to_have_text("no")
    box.press_sequentially(" that is all")
    expect(page.locator("#text-result .textpoint")).to_have_text(["no", "that", "is", "all"])
    for threshold, expected in ((0, "Done"), (1, "Not done")):
        set_threshold(page, "eot", threshold, "#text-result")
        expect(verdict).to_have_text(expected)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    box.fill("")
    expect(verdict).to_have_text("No words yet")


def test_the_microphone_draws_a_curve_for_its_own_visitor(visit, url):
    def streams():
        return httpx.get(f"{url}/health", verify=False).json()["streams"]

    before, speaker, other = streams(), visit(), visit()
    for page in (speaker, other):
        page.get_by_role("tab", name="Live").click()
    set_threshold(speaker, "ao", 0, "#live")
    speaker.get_by_role("button", name="Start").click()
    expect(speaker.locator("#live .td-verdict strong")).to_have_text("Listening")
    expect(speaker.locator("#live .td-mark.td-done").first).to_be_visible()
    expect(speaker.locator("#live .td-transcript")).to_contain_text("help")
    assert len({p for p in traces(speaker, "#live")["ao"]["y"] if p is not None}) > 10
    assert "ao" not in traces(other, "#live") and not other.locator(".td-word").count()

    other.get_by_role("button", name="Start").click()
    wait_for_curves(other, ["ao"], "#live")
    assert streams() == before + 2
    assert traces(other, "#live")["ao"]["x"][-1:] < traces(speaker, "#live")["ao"]["x"][-1:]
    other.locator("#live").get_by_role("button", name="Stop").click()
    expect(other.locator("#live .td-verdict strong")).to_have_text("Microphone off")
    speaker.close()
    wait_until(lambda: streams() <= before, 30)  # Sooner than an idle stream would be freed.


def test_a_recording_from_the_microphone_is_analysed(visit):
    page = visit()
    choose_audio_only(page)
    page.get_by_role("button", name="Record", exact=True).click()
    stop = page.locator(".td-microphone[aria-pressed=true]")
    stop.wait_for()
    page.wait_for_timeout(2000)
    stop.click()
    wait_for_result(page)
    wait_for_curves(page, ["ao"])
    assert any(p is not None for p in traces(page)["ao"]["y"])


def test_the_offline_figure_of_an_hour_draws_only_what_is_in_view(visit, tmp_path):
    write_html(made_up_result(3600, (MARKUP, "Bo")), path := tmp_path / "hour.html", MARKUP)
    page = visit(path.as_uri())
    wait_for_curves(page, ["ao", "ef", "eot"], "main")
    assert len(traces(page, "main")["ao"]["x"]) < 400
    page.locator(".td-stage").press("End")
    wait_until(lambda: traces(page, "main")["ao"]["x"][-1] == 3600)
    assert 20 < page.locator(".textpoint text").count() < 150
    expect(page.locator(".annotation")).to_have_text([MARKUP, "Bo"])
    assert page.title().startswith(MARKUP) and not page.evaluate("window.hacked")
