"""The paper's three inputs, as one audio vector and one text vector for each sample."""

from collections import defaultdict
from collections.abc import Sequence

import joblib
import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from termdemo.audio import SAMPLE_RATE, STEP_SAMPLES
from termdemo.evaluation.experiment.samples import Sample
from termdemo.level import Leveller
from termdemo.scoring.encoders import load_audio_encoder, load_text_encoder
from termdemo.speech import Span
from termdemo.text import Message, readable_words
from termdemo.training.heads import Examples
from termdemo.transcript import load_transcriber, whisper_source

CLIPS_PER_CALL = 200  # What a broken run can lose.


def levelled(clip: np.ndarray) -> np.ndarray:
    """In whole steps, the last of which ends where the clip does."""
    return Leveller().level(np.pad(clip, (-len(clip) % STEP_SAMPLES, 0)))


def encode_clips(clips: Sequence[np.ndarray], source: str) -> np.ndarray:
    encoder = load_audio_encoder(source)
    vectors = []
    with torch.inference_mode():
        for clip in tqdm(clips, "encoding audio", mininterval=5, delay=2):
            last_step = torch.tensor([len(clip) // STEP_SAMPLES - 1])
            vectors.append(encoder.encode(torch.from_numpy(clip), None, last_step)[0].float().cpu())
    return torch.cat(vectors).numpy()


def encode_texts(texts: Sequence[str], source: str) -> np.ndarray:
    """A text without words gets NaN, which the classifiers take for the mean vector."""
    encoder = load_text_encoder(source)
    words = [readable_words(text) for text in texts]
    vectors = np.full((len(texts), encoder.width), np.nan, "f4")
    passages = [([Message(some)], [len(some) - 1]) for some in words if some]
    vectors[[bool(some) for some in words]] = encoder.encode(passages).float().cpu().numpy()
    return vectors


def transcribe_block(clips: Sequence[np.ndarray], language: str | None, whisper: str) -> list[str]:
    whole = [(clip, [Span(0.0, len(clip) / SAMPLE_RATE)]) for clip in clips]
    found = load_transcriber(whisper).transcribe_clips(whole, language)
    return [" ".join(word.text for word in words) for words in found]


def transcribe(clips: Sequence[np.ndarray], languages: Sequence[str | None], cache: joblib.Memory) -> list[str]:
    """Clips share Whisper's windows. They are shuffled first, or each would be heard with what follows it."""
    indices = defaultdict(list)
    for index in np.random.default_rng(0).permutation(len(clips)).tolist():
        indices[languages[index]].append(index)
    blocks = [some[at : at + CLIPS_PER_CALL] for some in indices.values() for at in range(0, len(some), CLIPS_PER_CALL)]
    texts: dict[int, str] = {}
    for block in tqdm(blocks, "transcribing", mininterval=5, delay=2):
        found = cache.cache(transcribe_block)([clips[i] for i in block], languages[block[0]], whisper_source())
        texts.update(zip(block, found, strict=True))
    return [texts[index] for index in range(len(clips))]


def build_inputs(
    samples: Sequence[Sample], audio_encoder: str, text_encoder: str, cache: joblib.Memory
) -> dict[str, Examples]:
    """`ref_man` is left out if most samples have no transcript."""
    terminal = torch.tensor([float(sample.terminal) for sample in samples])
    languages = [sample.language for sample in samples]

    def listen(clips: list[np.ndarray]) -> tuple[Tensor, list[str]]:
        clips = [levelled(clip) for clip in clips]
        return torch.from_numpy(cache.cache(encode_clips)(clips, audio_encoder)), transcribe(clips, languages, cache)

    segments, segment_texts = listen([sample.segment for sample in samples])
    given = {
        "ref_man": (segments, [sample.text for sample in samples]),
        "ref_auto": (segments, segment_texts),
        "3s_auto": listen([sample.window for sample in samples]),
    }
    if np.mean([bool(readable_words(sample.text)) for sample in samples]) < 0.5:
        del given["ref_man"]
    read, weight = cache.cache(encode_texts), torch.ones(len(samples))
    return {
        name: Examples(audio, torch.from_numpy(read(texts, text_encoder)), terminal, weight)
        for name, (audio, texts) in given.items()
    }
