"""Windows, loops, spelling and alignment, without a model."""

import random
from itertools import combinations_with_replacement, pairwise

import numpy as np
import pytest
from whisper.tokenizer import get_tokenizer

from termdemo.audio import SAMPLE_RATE
from termdemo.errors import InputError
from termdemo.recognition.alignment import align, best_path
from termdemo.recognition.search import looping_tokens
from termdemo.recognition.spelling import Spelling, spell
from termdemo.recognition.windows import FRAMES_PER_SECOND, WINDOW_SECONDS, Window, pack, stretches_of
from termdemo.speech import Span
from termdemo.transcript import check_language, whisper_source


def random_spans(rng, count, lengths=(0.096, 0.5, 3, 12, 29.5, 31, 70)):
    spans, at = [], rng.choice([0, 0.1, 5])
    for _ in range(count):
        spans.append(Span(round(at, 3), round(at + rng.choice(lengths), 3)))
        at = spans[-1].end + rng.choice([0.2, 0.5, 9])
    return spans


@pytest.mark.parametrize("seed", range(15))
def test_windows_hold_all_speech_once_and_in_order(seed):
    rng = random.Random(seed)
    clips = [random_spans(rng, rng.randrange(7)) for _ in range(3)]
    # Each sample is its own number; the recording stops a little before its last span does.
    ramps = [np.arange(int((spans[-1].end - 0.03) * SAMPLE_RATE) if spans else 0, dtype="f4") for spans in clips]
    covered = [[] for _ in clips]
    for window in pack(stretch for clip in range(3) for stretch in stretches_of(ramps[clip], clips[clip], clip)):
        samples = window.samples()
        assert len(samples) <= WINDOW_SECONDS * SAMPLE_RATE
        assert window.seconds <= window.speech_seconds + 0.4 * len(window.stretches) + 1e-6
        for at, stretch in window.placed():
            assert samples[round((at + 0.01) * SAMPLE_RATE)] == pytest.approx(
                (stretch.start + 0.01) * SAMPLE_RATE, abs=2
            )
            spans = covered[stretch.clip]
            start = spans.pop().start if spans and spans[-1].end == stretch.start else stretch.start
            spans.append(Span(start, stretch.end))
    assert covered == clips


def test_a_long_span_is_cut_where_it_is_quiet():
    noise = np.random.default_rng(0).normal(size=50 * SAMPLE_RATE).astype("f4")
    noise[int(26.9 * SAMPLE_RATE) : int(27.1 * SAMPLE_RATE)] *= 0.1
    first, second = stretches_of(noise, [Span(0, 50)])
    assert 26.9 < first.end == second.start < 27.1


def test_a_window_ends_at_the_longest_late_pause():
    spans = [Span(0, 13), Span(16, 17), Span(17.2, 18), Span(18.2, 25)]
    windows = pack(stretches_of(np.zeros(40 * SAMPLE_RATE, "f4"), spans))
    assert [len(window.stretches) for window in windows] == [1, 3]


@pytest.mark.parametrize(
    ("tokens", "surplus"),
    [
        ([9] + [1] * 20, 19),
        ([9] + [1, 2, 3] * 7, 18),
        ([*range(15)] * 3, 30),
        ([9] + [1, 2] * 6, 0),  # No, no, no, no, no, no.
        ([*range(15)] * 2, 0),
        ([1, 1, 1], 0),
    ],
)
def test_loops_are_told_from_repetition(tokens, surplus):
    assert looping_tokens(tokens) == surplus


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("en", " Well... it's $3.50, a well-known 5%!", ["Well...", "it's", "$3.50,", "a", "well-known", "5%!"]),
        ("fr", " Il dit : « c'est vrai » ? Oui.", ["Il", "dit :", "« c'est", "vrai » ?", "Oui."]),
        ("es", " Hola. ¿Qué tal?", ["Hola.", "¿Qué", "tal?"]),
        ("en", " - Yes. -No.", ["- Yes.", "-No."]),
        ("hi", " नमस्ते दुनिया।", ["नमस्ते", "दुनिया।"]),
        ("en", " ...", []),
    ],
)
def test_punctuation_stays_with_its_word(language, text, words):
    tokenizer = get_tokenizer(True, language=language)
    assert [word.text for word in spell(tokenizer, tokenizer.encode(text))] == words


def test_languages_without_spaces_are_split_as_whisper_splits_them():
    tokenizer = get_tokenizer(True, language="zh")
    tokens = tokenizer.encode("今天天氣很好，我們去餐廳吧。")
    stock = [text for text in tokenizer.split_to_word_tokens(tokens)[0] if text.isalpha()]
    assert [word.text.rstrip("，。") for word in spell(tokenizer, tokens)] == stock


def test_any_tokens_can_be_spelled():
    rng = random.Random(0)
    for language in ["en", "ja"] * 100:
        tokens = [rng.randrange(rng.choice([256, 50_000])) for _ in range(rng.randrange(12))]
        words = spell(get_tokenizer(True, language=language), tokens)
        assert all(word.text == word.text.strip() != "" and "\ufffd" not in word.text for word in words)
        assert all(before.first <= before.last < after.first for before, after in pairwise(words))


@pytest.mark.parametrize("seed", range(10))
def test_the_best_path_is_that_of_trying_them_all(seed):
    scores = np.random.default_rng(seed).normal(size=(4, 7))

    def total(firsts):
        return sum(row[start:end].sum() for row, (start, end) in zip(scores, pairwise([*firsts, 7]), strict=True))

    best = max(total([0, *cuts]) for cuts in combinations_with_replacement(range(8), 3))
    assert total(best_path(scores)) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(40))
def test_words_are_in_order_and_within_spans_whatever_the_attention(seed):
    rng = random.Random(seed)
    spans = random_spans(rng, rng.randint(1, 6), lengths=(0.096, 0.5, 3))
    window = Window(tuple(stretches_of(np.zeros(0, "f4"), spans)))
    spellings = [Spelling("a", 2 * at, 2 * at + rng.randrange(2)) for at in range(rng.randint(1, 30))]
    shape = (2 * len(spellings) + 1, round(window.seconds * FRAMES_PER_SECOND))
    words = align(spellings, np.random.default_rng(seed).random(shape) ** 20, window)
    assert len(words) == len(spellings)
    assert all(any(span.start <= word.start < word.end <= span.end for span in spans) for word in words)
    assert all(before.end <= after.start + 1e-9 for before, after in pairwise(words))


@pytest.mark.parametrize(
    ("given", "code"),
    [("fr", "fr"), (" French ", "fr"), ("fr-FR", "fr"), ("pt_BR", "pt"), ("nb-NO", "no"), ("Haitian Creole", "ht")]
    + [(nothing, None) for nothing in (None, "", "AUTO")],
)
def test_languages_are_named_in_any_usual_way(given, code):
    assert check_language(given) == code


@pytest.mark.parametrize("given", ["klingon", "-", 7])
def test_an_unknown_language_is_named(given):
    with pytest.raises(InputError, match=f"{given}.*French"):
        check_language(given)


def test_the_size_is_a_setting(monkeypatch, tmp_path):
    monkeypatch.setenv("TERMDEMO_WHISPER", "small")
    assert whisper_source() == "openai/whisper-small"
    assert whisper_source("org/repo") == "org/repo"
    assert whisper_source(str(tmp_path)) == str(tmp_path)
    with pytest.raises(InputError, match="huge.*tiny, base"):
        whisper_source("huge")
