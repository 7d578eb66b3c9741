"""The Audio tab: a recording in; a plot to listen to, tables and downloads out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from termdemo.catalogue import DATA_FOLDER
from termdemo.options import AUDIO_MODELS, CHANNELS
from termdemo.results import AudioResult
from termdemo.web import markup
from termdemo.web.errors import visitor_errors
from termdemo.web.figure import audio_figure, to_json, verdict_layer
from termdemo.web.files import DOWNLOADS, file_url, write_download, write_playable
from termdemo.web.service import AUDIO_LANE, Service
from termdemo.web.thresholds import with_thresholds
from termdemo.web.widgets import (
    AT_ONCE,
    PRIVATE,
    VIEWER,
    Thresholds,
    Updates,
    html,
    language_menu,
    model_menu,
    scripted,
)

EXAMPLES = {"Finished": "finished", "Unfinished": "unfinished", "Hesitant": "hesitant", "Two speakers": "dialogue"}
WELCOME = markup.signal(
    "off", "No recording yet", "Try an example, or bring your own: a call, an interview or a voice note."
)
INCOMPLETE = "The analysis stopped early, so words and curves are missing."
RECORD_BUTTON = '<button class="td-microphone" aria-pressed="false">Record</button><p class="td-hint" role="alert"></p>'
RECORD_SCRIPT = 'new TermRecorder(element, "#recording input[type=file]")'
VIEWER_SCRIPT = """
const plot = new TermPlot(element), player = new TermPlayer(plot, element.closest(".td-listen"));
const show = () => props.value && props.layer && plot.show(JSON.parse(props.value), JSON.parse(props.layer));
const load = () => player.load(props.sound);
watch(["value", "layer"], show), watch("sound", load), show(), load();
"""
SAVE_SCRIPT = "(file) => Object.assign(document.createElement('a'), {href: file.url, download: file.orig_name}).click()"


@dataclass
class Visit:
    """One analysis. Each has its own, so one that is being stopped cannot touch the next."""

    recording: Path | None = None
    example: bool = False
    result: AudioResult | None = None
    begun: bool = False
    stopped: bool = False  # Not left to Gradio's `cancels`, which can overtake the next run and cancel that.
    layer: str = ""
    sound: str = ""

    def viewer_update(self) -> dict[str, Any]:
        """Always both, as Gradio replaces an HTML component's own props all at once. The figure is its value."""
        return gr.update(layer=self.layer, sound=self.sound)


def gone() -> gr.Error:
    return gr.Error("There is no recording, or it has been deleted since. Upload one.", print_exception=False)


class AudioTab:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.visit = gr.State(Visit())
        self.lay_out_inputs()
        self.lay_out_results()
        self.connect()

    def lay_out_inputs(self) -> None:
        with gr.Row(elem_classes="td-source"):
            # Not gr.Audio, which refuses video and has the browser decode the whole file.
            self.upload = gr.File(label="Recording", show_label=False, elem_id="recording", elem_classes="td-drop")
            scripted(RECORD_BUTTON, RECORD_SCRIPT, scale=0, min_width=120)
        with gr.Row(elem_classes="td-chips"):
            html(markup.hint("Or try synthetic speech:"))
            self.examples = {name: gr.Button(label, size="sm") for label, name in EXAMPLES.items()}
        with gr.Accordion("Speakers, models and language", open=False, elem_classes="td-options"):
            with gr.Row():
                self.speaker_file = gr.File(label="Speaker turns", elem_id="speakers", elem_classes="td-drop")
                self.channels = gr.Checkbox(
                    label="One speaker on each channel", info="For calls, in place of a file of speaker turns."
                )
            self.models = model_menu(self.service.models, AUDIO_MODELS)
            with gr.Row():
                self.language = language_menu()
                self.context = gr.Textbox(label="Said just before", placeholder="What is your phone number?")
                self.transcribed = gr.Checkbox(True, label="Transcript", info="ao alone is much faster without.")
            self.again = gr.Button("Analyse again")
        with gr.Row(visible=False, elem_classes="td-working") as self.working:
            self.progress = html()
            self.stop = gr.Button("Stop", size="sm", scale=0, min_width=70)

    def lay_out_results(self) -> None:
        self.welcome = html(f'<div class="td-card">{WELCOME}</div>')
        with gr.Column(elem_id="result", elem_classes="td-listen"):
            with gr.Column(elem_classes="td-card"):
                self.verdict = html()
                self.viewer = scripted(VIEWER.read_text("utf-8"), VIEWER_SCRIPT, layer="", sound="")
                html(markup.hint(f"Click the plot, a word or a time to listen from there. {markup.KEY}"))
                self.thresholds = Thresholds(self.service.models)
            with gr.Row(equal_height=True, elem_id="turns"):
                with card("Speaker changes", "changes", scale=3, only="Only interruptions"):
                    self.changes = html()
                with card("Who interrupts whom", "interrupters"):
                    self.interrupters = html()
            with gr.Row(equal_height=True):
                with card("Transcript", "transcript"):
                    self.transcript = html()
                with card("Pauses", "pauses", only="Only disagreements"):
                    self.pauses = html()
            with gr.Row(elem_classes="td-chips"):
                html(markup.hint("Download, at these thresholds:"))
                self.downloads = {ending: gr.Button(label, size="sm") for label, ending in DOWNLOADS.items()}
        self.download = gr.File(visible=False)

    def connect(self) -> None:
        judged = [self.verdict, self.viewer, self.transcript, self.pauses, self.changes, self.interrupters]
        self.thresholds.on_move(self.judge_again, self.visit, judged)

        options = [self.models, self.language, self.transcribed, self.speaker_file, self.channels, self.context]
        state = [self.visit, self.thresholds.chosen]
        frame = [self.welcome, self.working, self.progress, self.verdict, self.viewer]
        outputs = list(dict.fromkeys([*frame, *judged, *self.thresholds.sliders.values()]))
        ways_in = [
            (self.upload.upload, self.choose_upload, [self.upload]),
            (self.again.click, self.choose_again, []),
            (self.speaker_file.upload, self.choose_again, []),
            *((button.click, partial(self.choose_example, name), []) for name, button in self.examples.items()),
        ]
        endings = [self.stop.click]
        for event, choose, inputs in ways_in:
            chosen = event(choose, [self.visit, *inputs], [self.visit, self.upload, *frame], **AT_ONCE)
            run = chosen.success(
                self.analyse, state + options, outputs, trigger_mode="multiple", **PRIVATE, **AUDIO_LANE
            )
            endings.append(run.failure)
        for event in endings:
            event(self.give_up, state, [self.working, self.welcome, *judged], **AT_ONCE)

        for ending, button in self.downloads.items():
            written = button.click(partial(self.write, ending), state, self.download, **PRIVATE)
            written.success(None, self.download, js=SAVE_SCRIPT)

    def begin(self, last: Visit, recording: Path | None, example: bool = False) -> Updates:
        last.stopped = True
        return {
            self.visit: Visit(recording, example),
            self.upload: None,  # Ready for the next file; the result bears this one's name.
            self.working: gr.update(visible=bool(recording)),
            self.welcome: gr.update(visible=not recording),
            self.progress: markup.progress("Waiting", 0),
            self.verdict: "",
            self.viewer: gr.update(value="", layer="", sound=""),
        }

    def choose_upload(self, last: Visit, path: str | None) -> Updates:
        return self.begin(last, Path(path) if path else None)

    def choose_example(self, name: str, last: Visit) -> Updates:
        return self.begin(last, DATA_FOLDER / "assets" / f"{name}.flac", example=True)

    def choose_again(self, last: Visit) -> Updates:
        return self.begin(last, last.recording, last.example)

    def give_up(self, visit: Visit, chosen: dict[str, float]) -> Updates:
        updates: Updates = {self.working: gr.update(visible=False), self.welcome: gr.update(visible=not visit.result)}
        stopped, visit.stopped = visit.stopped, True
        if visit.result and not stopped:
            visit.result = replace(visit.result, notes=[*visit.result.notes, INCOMPLETE])
            updates |= self.judge_again(visit, chosen)
        return updates

    def analyse(
        self,
        visit: Visit,
        chosen: dict[str, float],
        models: list[str],
        language: str,
        transcript: bool,
        speaker_file: str | None,
        channels: bool,
        context: str,
    ) -> Iterator[Updates]:
        if not visit.recording or visit.begun:  # Quick clicks queue several calls, which all find the latest visit.
            yield gr.skip()
            return
        visit.begun = True
        if not visit.recording.exists():
            raise gone()
        speakers: str | Path | None = CHANNELS if channels else speaker_file
        if visit.example:
            speakers = own if (own := visit.recording.with_suffix(".rttm")).exists() else None
        for step in self.service.analyze_audio(visit.recording, models, language, transcript, speakers, context):
            if visit.stopped:
                break
            first = bool(step.result and not visit.result)
            shown = self.show(visit, step.result, chosen) if step.result else {}
            yield shown | {self.progress: markup.progress(step.stage, step.fraction)}
            if first:
                with visitor_errors():
                    visit.sound = file_url(write_playable(visit.recording))
                yield gr.skip() if visit.stopped else {self.viewer: visit.viewer_update()}
        # Gradio sends the last item twice, so it must not be one that could undo something newer.
        stopped, visit.stopped = visit.stopped, True
        yield gr.skip() if stopped else {self.working: gr.update(visible=False)}

    def show(self, visit: Visit, result: AudioResult, chosen: dict[str, float]) -> Updates:
        visit.result = result
        updates = self.judge_again(visit, chosen)
        updates[self.viewer]["value"] = to_json(audio_figure(result))
        return updates | self.thresholds.show({name: curve.threshold for name, curve in result.curves.items()}, chosen)

    def judge_again(self, visit: Visit, chosen: dict[str, float]) -> Updates:
        if not (visit.recording and visit.result):
            raise gone()
        result = with_thresholds(visit.result, chosen)
        visit.layer = to_json(verdict_layer(result))
        return {
            self.verdict: markup.audio_verdict(result, visit.recording.name),
            self.viewer: visit.viewer_update(),
            self.transcript: markup.transcript(result),
            self.pauses: markup.pause_table(result),
            self.changes: markup.change_table(result) if result.turns else "",
            self.interrupters: markup.interrupters(result),
        }

    def write(self, ending: str, visit: Visit, chosen: dict[str, float]) -> str:
        if not (visit.recording and visit.result):
            raise gone()
        with visitor_errors():
            return str(write_download(with_thresholds(visit.result, chosen), visit.recording, ending))


@contextmanager
def card(title: str, name: str, scale: int = 1, only: str = "") -> Iterator[None]:
    """`only` labels a box that narrows the card's table, which page.css does without the server."""
    with gr.Column(scale=scale, min_width=280, elem_id=name, elem_classes="td-card"):
        narrowing = f'<label><input type="checkbox" class="td-only">{only}</label>' if only else ""
        html(f'<div class="td-heading"><h2>{title}</h2>{narrowing}</div>')
        yield
