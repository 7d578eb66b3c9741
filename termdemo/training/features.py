"""A corpus as vectors and labels, made with the code of inference and kept on disk."""

import hashlib
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from tqdm import tqdm

from termdemo.formats.files import atomic_path
from termdemo.reading import Reading, stretches
from termdemo.scoring.encoders import AudioEncoder, TextEncoder
from termdemo.scoring.windowed_encoder import WindowedEncoder
from termdemo.training.corpus import Corpus
from termdemo.training.heads import Examples
from termdemo.training.passages import draw_passages
from termdemo.training.prefetch import prefetched
from termdemo.training.recordings import Recording, load_recordings
from termdemo.training.splices import PHRASE_WEIGHT, Splicer
from termdemo.training.transcripts import transcribe_recordings
from termdemo.transcript import Word

PASSAGES_AT_ONCE = 256
LEAST_ROWS = 12


def fingerprint(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()[:16]


def corpus_fingerprint(corpus: Corpus) -> str:
    files = (conversation.audio.stat() for conversation in corpus.conversations if conversation.audio)
    return fingerprint(corpus, [(file.st_size, file.st_mtime_ns) for file in files])


@dataclass
class Features:
    """The keys name the encoders' weights: features of other weights are never reused."""

    folder: Path
    audio: AudioEncoder | None
    audio_key: str
    text: TextEncoder | None
    text_key: str
    augment: bool
    seed: int
    recordings: dict[str, list[Recording]] = field(default_factory=dict)

    def cached(self, key: str, compute: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
        path = self.folder / f"{key}.safetensors"
        if not path.exists():
            with atomic_path(path) as draft:
                save_file({name: tensor.cpu().contiguous() for name, tensor in compute().items()}, draft)
        return load_file(path)

    def written(self, corpus: Corpus, passes: float) -> Examples:
        """From the corpus's own text. `judged` marks the labels that it gives."""

        def compute() -> dict[str, Tensor]:
            assert self.text
            passages = draw_passages(corpus, passes, random.Random(self.seed))
            wanted = [(passage.dialogue, [label.word for label in passage.labels]) for passage in passages]
            starts = tqdm(range(0, max(1, len(wanted)), PASSAGES_AT_ONCE), f"reading {corpus.name}", delay=2)
            text = torch.cat([self.text.encode(wanted[at : at + PASSAGES_AT_ONCE]) for at in starts])
            labels = torch.tensor([(x.terminal, x.weight, x.given) for p in passages for x in p.labels]).reshape(-1, 3)
            return {"text": text.half(), "labels": labels}

        kept = self.cached(fingerprint(corpus_fingerprint(corpus), passes, self.seed, self.text_key), compute)
        terminal, weight, given = kept["labels"].float().T
        return Examples(None, kept["text"].float(), terminal, weight, given.bool())

    def heard(self, corpus: Corpus, draws: float) -> Examples:
        """From spliced rows of the corpus's audio, with Whisper's words. `judged` marks 0.2 s into a labelled pause."""
        name = corpus_fingerprint(corpus)

        def recordings() -> list[Recording]:
            if name not in self.recordings:
                self.recordings[name] = load_recordings(corpus)
            return self.recordings[name]

        key = fingerprint(name, draws, self.seed, self.augment, self.audio_key)
        points = self.cached(key, lambda: self.listen(recordings(), corpus, draws))
        terminal, weight, judged, recording, until = points["labels"].T

        def read() -> dict[str, Tensor]:
            words = transcribe_recordings(recordings(), self.folder / f"{name}.words.json")
            return {"text": self.read(words, recording.long(), until).half()}

        text = self.cached(fingerprint(key, self.text_key), read)["text"].float() if self.text else None
        return Examples(points["audio"].float() if self.audio else None, text, terminal, weight, judged.bool())

    def listen(self, recordings: Sequence[Recording], corpus: Corpus, draws: float) -> dict[str, Tensor]:
        splicer = Splicer([(recordings, corpus.passes)], self.augment)
        # Neighbouring steps are nearly alike, and a windowed encoder pays for each.
        share = 0.2 if isinstance(self.audio, WindowedEncoder) else 1.0
        rng, past, vectors, labels = np.random.default_rng(self.seed), None, [], []
        count = max(LEAST_ROWS, math.ceil(draws * splicer.rows_per_epoch))
        rows = prefetched(partial(splicer.rows, (3, self.seed), 1), range(count))
        for (row,) in tqdm(rows, f"listening to {corpus.name}", count, delay=2, mininterval=5):
            chance = np.where(row.judged, 1, share * np.sqrt(row.weight) / 2)
            steps = np.flatnonzero(rng.random(len(chance)) < chance)
            weight = np.where(row.judged, 1, np.sqrt(row.weight) * np.where(row.weight == PHRASE_WEIGHT, 2, 1))
            labels.append(np.stack([row.terminal, weight, row.judged, row.recording, row.heard_until], 1)[steps])
            if self.audio:
                past = past if rng.random() < 0.7 else None
                vector, past = self.audio.encode(torch.from_numpy(row.samples), past, torch.from_numpy(steps))
                vectors.append(vector.half())
        return {"audio": torch.cat(vectors or [torch.zeros(0)]), "labels": torch.tensor(np.concatenate(labels)).float()}

    def read(self, transcripts: Sequence[Sequence[Word]], recording: Tensor, until: Tensor) -> Tensor:
        """The vector of the last word that each point has heard, or NaN."""
        assert self.text
        vectors = torch.full((len(recording), self.text.width), torch.nan)
        for index in tqdm(recording.unique().tolist(), "reading transcripts", delay=2, mininterval=5):
            reading = Reading(transcripts[index])
            table = torch.full((1 + len(reading.words), self.text.width), torch.nan)
            for indices, passages in stretches(reading.words, None):
                table[1:][indices] = self.text.encode(passages).cpu()
            own = recording == index
            vectors[own] = table[[reading.row_at(time, None, mostly=True) for time in until[own].tolist()]]
        return vectors
