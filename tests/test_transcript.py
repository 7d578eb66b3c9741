"""The transcriber, with whisper-base on synthetic speech, and against openai-whisper."""

from concurrent.futures import ThreadPoolExecutor
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np
import pytest
import tiny
import torch
import whisper

from termdemo.audio import SAMPLE_RATE, load_audio
from termdemo.catalogue import DATA_FOLDER
from termdemo.errors import InputError, ModelError
from termdemo.level import Leveller, whole_steps
from termdemo.recognition import recogniser
from termdemo.recognition.decoder import Decoder
from termdemo.recognition.encoder import Encoder
from termdemo.recognition.memory import StackedAudio
from termdemo.speech import Span, find_speech
from termdemo.transcript import load_transcriber, whisper_source
from termdemo.whisper_weights import load_stock_model, read_alignment_heads

FINISHED = "i would like to move my appointment to friday morning"
HESITANT_END = "have lunch when we get there"


def clip(name):
    samples = load_audio(DATA_FOLDER / "assets" / f"{name}.flac").channels[0]
    return Leveller().level(whole_steps(samples)), find_speech(samples)


def transcribe(samples, spans, language=None):
    return [word for batch in load_transcriber().transcribe(samples, spans, language) for word in batch.words]


def bare(text):
    return text.lower().strip(" .,?!")


def said(words):
    return " ".join(bare(word.text) for word in words)


@pytest.fixture(scope="module")
def dialogue():
    return transcribe(*clip("dialogue"))


@pytest.mark.parametrize("stacked", [False, True], ids=["processor's path", "GPU's path"])
@torch.inference_mode()
def test_the_rearranged_model_computes_what_whisper_does(tmp_path, monkeypatch, stacked):
    monkeypatch.setenv("TERMDEMO_PRECISION", "fp32")
    source = str(tiny.whisper(tmp_path))
    stock, encoder, decoder = load_stock_model(source), Encoder(source), Decoder(source)
    stock.to(decoder.tokens.device)
    sounds = [torch.randn(samples) for samples in (30 * SAMPLE_RATE, 20_000, 50_000)]
    tokens = torch.randint(50_000, (3, 5), device=stock.device)
    mels = torch.stack([whisper.log_mel_spectrogram(whisper.pad_or_trim(sound)) for sound in sounds]).to(stock.device)
    encoded = [encoder.encode(sound, group=1) for sound in sounds]
    states = torch.stack([each.states for each in encoded])
    # The convolutions' own zero padding sets the very last frame apart, which the short pass does not copy.
    torch.testing.assert_close(states[:, :-1], stock.encoder(mels)[:, :-1], atol=0.01, rtol=0)

    scores = {}
    for layer, block in enumerate(stock.decoder.blocks):
        block.cross_attn.register_forward_hook(lambda _, __, output, layer=layer: scores.update({layer: output[1]}))
    with whisper.model.disable_sdpa():
        logits = stock.decoder(tokens, states)
    looks = torch.stack([scores[layer][:, head].softmax(-1) for layer, head in read_alignment_heads(source)]).mean(0)

    memory, rows = decoder.remember(encoded), [0, 1, 2]
    if stacked:
        memory.audio = StackedAudio(encoded)
    for position in range(5):
        state, attention = decoder.step(memory, tokens[rows, position].tolist())
        torch.testing.assert_close(decoder.vocabulary(state), logits[rows, position], atol=1e-3, rtol=0)
        torch.testing.assert_close(torch.stack(attention), looks[rows, position], atol=1e-6, rtol=1e-3)
        if position in (1, 3):
            rows = [rows[kept] for kept in memory.drop(0)]


def test_words_and_their_ends_agree_with_stock_whisper(dialogue):
    model = load_stock_model(whisper_source())
    result = model.transcribe(clip("dialogue")[0], language="en", temperature=0, fp16=False, word_timestamps=True)
    stock = [word for segment in result["segments"] for word in segment["words"]]
    matcher = SequenceMatcher(None, [bare(word.text) for word in dialogue], [bare(word["word"]) for word in stock])
    assert matcher.ratio() > 0.93
    gaps = [
        dialogue[a + i].end - stock[b + i]["end"] for a, b, size in matcher.get_matching_blocks() for i in range(size)
    ]
    assert np.percentile(np.abs(gaps), 90) < 0.2


def test_words_stay_on_their_side_of_each_pause(dialogue):
    spans = clip("dialogue")[1]
    assert all(before.end <= after.start for before, after in pairwise(dialogue))
    assert all(any(span.start <= word.start < word.end <= span.end for span in spans) for word in dialogue)
    last_words = {said(word for word in dialogue if word.end <= span.end).split()[-1] for span in spans}
    assert {"today", "and", "arrived", "delivery", "refund", "please"} <= last_words
    assert not {"i", "it", "you", "yes"} & last_words


def test_a_long_silence_only_moves_the_times():
    samples, spans = clip("finished")
    later = [Span(span.start + 3600, span.end + 3600) for span in spans]
    (batch,) = load_transcriber().transcribe(np.pad(samples, (3600 * SAMPLE_RATE, 0)), later)
    assert (batch.language, batch.until, said(batch.words)) == ("en", later[-1].end, FINISHED)
    assert [word.end - 3600 for word in batch.words] == pytest.approx(
        [w.end for w in transcribe(samples, spans)], abs=0.03
    )


def test_clips_that_share_a_window_keep_their_own_words():
    clips = [clip("finished"), (np.zeros(SAMPLE_RATE, "f4"), []), clip("hesitant")]
    finished, silent, hesitant = load_transcriber().transcribe_clips(clips, "en")
    assert (said(finished), silent) == (FINISHED, [])
    assert said(hesitant).startswith("i was thinking") and said(hesitant).endswith(HESITANT_END)
    assert hesitant[0].start < 1


def test_speech_after_an_early_stop_is_heard_again(dialogue, monkeypatch):
    monkeypatch.setattr("termdemo.recognition.search.MOST_POSITIONS", 36)
    again = transcribe(*clip("dialogue"))
    assert SequenceMatcher(None, said(again).split(), said(dialogue).split()).ratio() > 0.88
    assert all(before.end <= after.start for before, after in pairwise(again))
    monkeypatch.setattr(recogniser, "RETRIES", 0)
    assert len(transcribe(*clip("dialogue"))) < len(again) - 8


def test_silence_and_noise_get_no_words_even_if_taken_for_speech():
    noise = np.random.default_rng(0).normal(0, 0.1, 3 * SAMPLE_RATE).astype("f4")
    assert list(load_transcriber().transcribe(noise, [])) == []
    assert transcribe(0 * noise, [Span(0.5, 2.5)], "en") == transcribe(noise, [Span(0.5, 2.5)], "en") == []


def test_threads_get_what_each_would_alone():
    clips = [clip("finished"), clip("hesitant")]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda each: transcribe(*each), clips * 2))
    assert together == [transcribe(*each) for each in clips] * 2


def test_a_language_that_this_whisper_lacks_is_refused():
    with pytest.raises(InputError, match="yue.*large-v3"):
        transcribe(*clip("finished"), "Cantonese")


def test_a_folder_that_is_not_whisper_is_named(tmp_path):
    with pytest.raises(ModelError, match=f"{tmp_path.name}.*model.safetensors"):
        load_transcriber(str(tmp_path))
