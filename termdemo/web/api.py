"""The public endpoints. Gradio reads their schemas from the annotations, which must therefore not be strings."""

import inspect
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, Literal

import gradio as gr
from pydantic import ValidationError, validate_call

from termdemo.errors import InputError
from termdemo.web.api_streams import ClientStreams, decode_chunk
from termdemo.web.errors import visitor_errors
from termdemo.web.service import AUDIO_LANE, LIVE_LANE, TEXT_LANE, Service

EXPECTED = {
    "audio": "an uploaded file: handle_file(path)",
    "speakers": 'an uploaded file, handle_file(path), or "channels"',
    "models": "a list of model names",
    "transcript": "true or false",
    "threshold": "a probability from 0 to 1",
    "rate": "a whole number of samples a second",
}


def add_api(blocks: gr.Blocks, service: Service, streams: ClientStreams) -> None:
    """Call inside `with blocks`."""

    def analyze_audio(
        audio: gr.FileData,
        models: list[str] | str | None = None,
        language: str | None = None,
        transcript: bool = True,
        speakers: gr.FileData | Literal["channels"] | None = None,
        context: str | None = None,
        threshold: float | None = None,
    ) -> Iterator[dict]:
        """Terminality curves, pauses, words and speaker changes of a recording. Progress comes before the result."""
        turns = speakers.path if isinstance(speakers, gr.FileData) else speakers
        # Gradio can stop a request only where it yields.
        for progress in service.analyze_audio(audio.path, models, language, transcript, turns, context, threshold):
            if progress.result and progress.fraction == 1:
                yield progress.result.to_dict()
            else:
                yield {"stage": progress.stage, "fraction": progress.fraction}

    def analyze_text(text: str, models: list[str] | str | None = None, threshold: float | None = None) -> dict:
        """The probability that the turn is complete after each word. A dialogue has one turn a line."""
        return service.analyze_text(text, models, threshold)

    def feed_stream(
        request: gr.Request,
        pcm: str,
        rate: int = 16_000,
        model: str = "ao",
        threshold: float | None = None,
        language: str | None = None,
        transcript: bool = False,
    ) -> dict:
        """Add a chunk of 16-bit mono samples, in base64, to this client's live stream. The first call opens it."""
        samples = decode_chunk(pcm, rate)
        with streams.use(request.session_hash, model, threshold, language) as stream:
            points = stream.feed((rate, samples))
            words = stream.transcribe() if transcript else []
            return {"points": points, "speaking": stream.speaking, "done": stream.done, "words": list(map(vars, words))}

    def close_stream(request: gr.Request) -> None:
        """Free this client's live stream. The next chunk opens a new one, at time 0."""
        streams.close(request.session_hash)

    lanes: dict[Callable[..., Any], dict] = {
        analyze_audio: AUDIO_LANE,
        analyze_text: TEXT_LANE,
        feed_stream: LIVE_LANE,
        close_stream: LIVE_LANE,
    }
    for endpoint, lane in lanes.items():
        gr.api(checked(endpoint), api_name=endpoint.__name__, **lane)
    blocks.unload(close_stream)


def checked(endpoint: Callable[..., Any]) -> Callable[..., Any]:
    """`gr.api` passes on whatever JSON it is sent. Hold it to the annotations."""
    validated = validate_call(config={"arbitrary_types_allowed": True})(endpoint)
    signature = inspect.signature(endpoint)

    @wraps(endpoint)
    def call(*values: Any) -> Any:
        with visitor_errors():
            try:
                return validated(**signature.bind(*values).arguments)
            except ValidationError as error:
                name = str(error.errors()[0]["loc"][0])
                value = signature.bind(*values).arguments[name]
                raise InputError(f"{name} is {value!a:.80}. Give {EXPECTED.get(name, 'a string')}.") from None

    @wraps(endpoint)
    def generate(*values: Any) -> Iterator[Any]:
        yield from call(*values)

    return generate if inspect.isgeneratorfunction(endpoint) else call
