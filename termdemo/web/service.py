"""The work behind the page and the API, within the owner's limits. What goes wrong is raised as a `gr.Error`."""

import logging
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr

from termdemo import catalogue
from termdemo.analysis import Progress, analyze_in_stages, analyze_text
from termdemo.errors import InputError, TermdemoError
from termdemo.options import Options
from termdemo.stream import Stream
from termdemo.web.settings import ServerSettings

# Separate lanes of Gradio's queue, so that text and live steps never wait behind a recording.
AUDIO_LANE: dict[str, Any] = {"concurrency_id": "audio", "concurrency_limit": 3}
TEXT_LANE: dict[str, Any] = {"concurrency_id": "text", "concurrency_limit": 2}
LIVE_LANE: dict[str, Any] = {"concurrency_id": "live", "concurrency_limit": None}

log = logging.getLogger(__name__)


@contextmanager
def visitor_errors() -> Iterator[None]:
    """Tell the visitor what went wrong. Messages may quote their words, so the log gets none."""
    try:
        yield
    except gr.Error:
        raise
    except TermdemoError as error:
        raise gr.Error(str(error).replace("<", "&lt;"), print_exception=False) from None  # Gradio shows it as HTML.
    except Exception as error:
        log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
        raise gr.Error("The server failed on this request. Its log says where.", print_exception=False) from None


class Service:
    def __init__(self, settings: ServerSettings) -> None:
        self.settings = settings
        self.models = list(catalogue.configured_models())
        self.text_models = [name for name in self.models if not catalogue.needs_audio(name)]

    def analyze_audio(
        self,
        path: str | Path,
        models: Sequence[str] | None = None,
        language: str | None = None,
        transcript: bool = True,
        speakers: str | Path | None = None,
        context: str | None = None,
        threshold: float | None = None,
    ) -> Iterator[Progress]:
        with visitor_errors():
            self.check_models(models)
            self.check_length(context or "", "context")
            options = Options(models, language, transcript, speakers, context, threshold, self.settings.most_seconds)
            yield from analyze_in_stages(path, options)

    def analyze_text(self, text: str, models: Sequence[str] | None = None, threshold: float | None = None) -> dict:
        with visitor_errors():
            self.check_models(models)
            self.check_length(text, "text")
            return analyze_text(text, models, threshold).to_dict()

    def open_stream(self, model: str = "ao", threshold: float | None = None) -> Stream:
        with visitor_errors():
            self.check_models([model])
            return Stream(model, threshold)

    def check_models(self, names: Sequence[str] | None) -> None:
        for name in names or ():
            if name not in self.models:
                raise InputError(f"This app has no model {name!r:.80}. Choose among {', '.join(self.models)}.")

    def check_length(self, text: str, what: str) -> None:
        if len(text) > (most := self.settings.most_characters):
            raise InputError(f"The {what} has {len(text):,} characters, over the limit of {most:,}. Send only its end.")
