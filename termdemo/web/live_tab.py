"""The Live tab. Its steps are server functions, which answer at once: the queue would add to the delay."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import anyio
import gradio as gr
import numpy as np
from gradio.context import Context

from termdemo.audio import SAMPLE_RATE
from termdemo.catalogue import locate
from termdemo.errors import InputError, ModelError
from termdemo.options import check_threshold
from termdemo.scoring.config import read_config
from termdemo.web import markup
from termdemo.web.api_streams import decode_chunk
from termdemo.web.errors import visitor_errors
from termdemo.web.figure import Json, to_json
from termdemo.web.live import Live, blank_figure
from termdemo.web.service import Service
from termdemo.web.widgets import VIEWER, language_menu, scripted, threshold_slider

MODEL = "ao"
CLOSING_SILENCE = np.zeros(SAMPLE_RATE // 2, "i2")  # Makes the last words a pause, so that they are transcribed.
OFF = markup.signal("off", "Microphone off", "Start it and speak: the curve shows when a voice agent could answer.")
TEMPLATE = """
<div class="td-live-head"><div class="td-signal" role="status">{signal}</div>
<button class="td-microphone" aria-pressed="false">Start</button></div>
<p class="td-hint" role="alert"></p>{viewer}<div class="td-live-words"></div>
"""


def server_function(handle: Callable[[str, Json], Json]) -> Callable:
    """Gives `handle` the visitor's session. The answer is JSON, which carries any error for the page to show."""

    def answer(message: Json, request: gr.Request) -> str:
        session = anyio.from_thread.run(request.json)["session_hash"]
        try:
            with visitor_errors():
                return to_json(handle(session, message))
        except gr.Error as error:
            return to_json({"error": error.message})

    answer.__name__ = handle.__name__
    return answer


class LiveTab:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.lives: dict[str, Live] = {}
        threshold = 0.5
        with suppress(ModelError):  # Told to whoever starts the microphone.
            threshold = read_config(locate(MODEL), MODEL).threshold
        with gr.Column(elem_id="live", elem_classes="td-card"):
            scripted(
                TEMPLATE.format(signal=OFF, viewer=VIEWER.read_text("utf-8")),
                "new TermLive(element, server).plot.show(JSON.parse(props.blank))",
                blank=to_json(blank_figure()),
                server_functions=[
                    server_function(each) for each in (self.start, self.feed, self.transcribe, self.stop)
                ],
            )
            with gr.Row(elem_classes="td-sliders"):
                settings: list[Any] = [threshold_slider(MODEL, threshold), language_menu()]
        keep = "(threshold, language) => { globalThis.termLiveSettings = {threshold, language} }"
        gr.on([setting.change for setting in settings], None, settings, js=keep)
        cast(gr.Blocks, Context.root_block).unload(self.leave)
        threading.Thread(target=self.close_idle, daemon=True).start()

    def start(self, session: str, message: Json) -> Json:
        self.lives.pop(session, None)
        self.lives[session] = live = Live(self.service.open_stream(MODEL, language=message.get("language")))
        return live.view()

    def feed(self, session: str, message: Json) -> Json:
        live = self.live_of(session)
        if (threshold := message.get("threshold")) is not None:
            check_threshold(threshold)
            live.stream.threshold = threshold
        live.hear(message["rate"], decode_chunk(message["pcm"], message["rate"]))
        return live.view()

    def transcribe(self, session: str, _: Json) -> Json:
        self.live_of(session).transcribe()
        return {}

    def stop(self, session: str, _: Json) -> Json:
        if not (live := self.lives.pop(session, None)):
            return {"signal": OFF}
        live.hear(SAMPLE_RATE, CLOSING_SILENCE)
        live.transcribe()
        return live.view() | {"signal": OFF}

    def leave(self, request: gr.Request) -> None:
        self.lives.pop(request.session_hash or "", None)

    def live_of(self, session: str) -> Live:
        if not (live := self.lives.get(session)):
            raise InputError("The connection was lost for a while. Start the microphone again.")
        return live

    def close_idle(self) -> None:
        """For browsers that go without a word."""
        idle_seconds = self.service.settings.idle_seconds
        while True:
            time.sleep(idle_seconds / 4)
            for session, heard_at in [(session, live.heard_at) for session, live in self.lives.copy().items()]:
                if time.monotonic() - heard_at > idle_seconds:
                    self.lives.pop(session, None)
