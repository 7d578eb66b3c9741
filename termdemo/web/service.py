"""The work behind the page and the API, within the owner's limits. What goes wrong is raised as a `gr.Error`."""

import gc
import logging
import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakSet

from gradio.utils import is_zero_gpu_space

from termdemo import catalogue
from termdemo.analysis import analyze, analyze_in_stages
from termdemo.errors import InputError, ModelError
from termdemo.options import AUDIO_MODELS, TEXT_MODELS, Models, Options, model_names
from termdemo.results import Progress
from termdemo.scoring.checkpoint import load_model
from termdemo.stream import Stream
from termdemo.text_analysis import analyze_text
from termdemo.transcript import load_transcriber
from termdemo.web.errors import visitor_errors
from termdemo.web.resources import RecordingThread
from termdemo.web.settings import ServerSettings

# Separate lanes of Gradio's queue, so that text and live steps never wait behind a recording.
AUDIO_LANE: dict[str, Any] = {"concurrency_id": "audio", "concurrency_limit": 3}  # They take turns on one thread.
TEXT_LANE: dict[str, Any] = {"concurrency_id": "text", "concurrency_limit": 4}
LIVE_LANE: dict[str, Any] = {"concurrency_id": "live", "concurrency_limit": None}  # `most_streams` bounds it.
WARM_UP_CLIP = catalogue.DATA_FOLDER / "assets" / "finished.flac"
TRANSCRIBER = "whisper"

log = logging.getLogger(__name__)


class Service:
    def __init__(self, settings: ServerSettings) -> None:
        self.settings = settings
        self.models = list(catalogue.configured_models())
        self.text_models = [name for name in self.models if reads_text_alone(name)]
        self.ready = False
        self.states = dict.fromkeys([*self.models, TRANSCRIBER], "not loaded")
        self.streams: WeakSet[Stream] = WeakSet()  # Whoever opened a stream frees its place by letting go of it.
        self.opening = threading.Lock()
        self.recordings = {"at_work": 0, "completed": 0}
        self.thread = RecordingThread()
        self.stages: Callable[[Path, Options], Iterator[Progress]] = self.stages_in_turns
        if is_zero_gpu_space():
            from termdemo.web.zerogpu import on_lent_gpu

            self.stages = on_lent_gpu(settings.gpu_seconds)

    def analyze_audio(
        self,
        path: str | Path,
        models: Models = None,
        language: str | None = None,
        transcript: bool = True,
        speakers: str | Path | None = None,
        context: str | None = None,
        threshold: float | None = None,
    ) -> Iterator[Progress]:
        with visitor_errors():
            self.check_length(context or "", "context")
            options = Options(models, language, transcript, speakers, context, threshold, self.settings.most_seconds)
            self.prepare(options.chosen_models)  # Here, so that a download holds up no other recording.
            # Gradio never closes a request that is cancelled before its first output, so nothing is held until then.
            yield Progress("Decoding", 0.0)
            self.recordings["at_work"] += 1
            try:
                yield from self.stages(Path(path), options)
                self.recordings["completed"] += 1
            finally:
                self.recordings["at_work"] -= 1

    def analyze_text(self, text: str, models: Models = None, threshold: float | None = None) -> dict[str, Any]:
        with visitor_errors():
            self.check_length(text, "text")
            self.prepare(names := model_names(models, TEXT_MODELS))
            return analyze_text(text, names, threshold).to_dict()

    def open_stream(self, model: str = "ao", threshold: float | None = None, language: str | None = None) -> Stream:
        with visitor_errors():
            self.prepare((model,))
            with self.opening:
                if len(self.streams) >= (most := self.settings.most_streams):
                    gc.collect()  # A stream that was let go may linger in a cycle.
                if len(self.streams) >= most:
                    raise InputError(f"All {most} live streams of this app are in use. Try again in a minute.")
                self.streams.add(stream := Stream(model, threshold, language))
            return stream

    def stages_in_turns(self, path: Path, options: Options) -> Iterator[Progress]:
        return self.thread.in_turns(analyze_in_stages(path, options))

    def check_length(self, text: str, what: str) -> None:
        if len(text) > (most := self.settings.most_characters):
            raise InputError(f"The {what} has {len(text):,} characters, over the limit of {most:,}. Send only its end.")

    def prepare(self, names: tuple[str, ...]) -> None:
        for name in names:
            if name not in self.models:
                raise InputError(f"This app has no model {name!r:.80}. Choose among {', '.join(self.models)}.")
        for name in names:
            self.states[name] = "ready" if self.states[name] == "ready" else "loading"
            try:
                load_model(name)
            except ModelError:
                self.states[name] = "unavailable"
                raise
            self.states[name] = "ready"

    def warm_up(self) -> None:
        """Run each default model once. One that fails is named in the log, and leaves the others working."""
        trials: dict[str, Callable[[], Any]] = {TRANSCRIBER: load_transcriber}
        trials |= {name: partial(analyze, WARM_UP_CLIP, [name]) for name in AUDIO_MODELS}
        for name, trial in trials.items():
            self.states[name] = "loading"
            try:
                self.thread.submit(trial).result()
                self.states[name] = "ready"
            except (InputError, ModelError) as error:
                self.states[name] = "unavailable"
                log.warning("%s is unavailable. %s", name, error)
        gc.collect()
        gc.freeze()  # Or each full collection walks all of torch's objects, and stalls every live stream.
        self.ready = True

    def health(self) -> dict[str, Any]:
        return {"ready": self.ready, "models": self.states, "recordings": self.recordings, "streams": len(self.streams)}


def reads_text_alone(name: str) -> bool:
    try:
        return not catalogue.needs_audio(name)
    except ModelError as error:
        log.warning("%s is unavailable. %s", name, error)
        return False
