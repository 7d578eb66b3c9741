"""The live streams of API clients: one for each, freed when it closes, leaves or falls silent."""

import base64
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from termdemo.errors import InputError
from termdemo.options import check_threshold
from termdemo.stream import Stream
from termdemo.web.service import Service

MOST_CHUNK_SECONDS = 10


def decode_chunk(pcm: str, rate: int) -> np.ndarray:
    try:
        samples = np.frombuffer(base64.b64decode(pcm, validate=True), "<i2")
    except ValueError:
        raise InputError("pcm is not 16-bit samples in base64. Give base64.b64encode(samples).decode().") from None
    if len(samples) > MOST_CHUNK_SECONDS * rate > 0:
        raise InputError(f"The chunk lasts {len(samples) / rate:.1f} s. Send at most {MOST_CHUNK_SECONDS} s at a time.")
    return samples


@dataclass
class Held:
    stream: Stream
    opened_with: tuple[str, str | None]
    used: float = field(default_factory=time.monotonic)


class ClientStreams:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.held: dict[str | None, Held] = {}
        self.busy: set[str | None] = set()
        self.lock = threading.Lock()

    @contextmanager
    def use(self, client: str | None, model: str, threshold: float | None, language: str | None) -> Iterator[Stream]:
        check_threshold(threshold)
        with self.lock:
            if client in self.busy:
                raise InputError("The last chunk is still at work. Wait for each answer before sending the next.")
            self.busy.add(client)
        try:
            held = self.held.get(client) or Held(
                self.service.open_stream(model, threshold, language), (model, language)
            )
            if held.opened_with != (model, language):
                raise InputError("A stream keeps its model and language. Call /close_stream before changing them.")
            if threshold is not None:
                held.stream.threshold = threshold
            yield held.stream
            held.used = time.monotonic()
            self.held[client] = held  # Only now, so that a first chunk that is refused opens nothing.
        finally:
            self.busy.discard(client)

    def close(self, client: str | None) -> None:
        self.held.pop(client, None)

    def close_idle(self) -> None:
        oldest = time.monotonic() - self.service.settings.idle_seconds
        for client, held in list(self.held.items()):
            if held.used < oldest and client not in self.busy:
                self.close(client)
