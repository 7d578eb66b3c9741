import json
from pathlib import Path

import numpy as np
import pytest
import torch

import termdemo
from termdemo.analysis import analyze_in_stages, judge_endings
from termdemo.audio import SAMPLE_RATE, load_audio
from termdemo.catalogue import locate
from termdemo.formats.turns import Turn, read_turns
from termdemo.hardware import best_device
from termdemo.level import Leveller, whole_steps
from termdemo.options import Options
from termdemo.scoring.checkpoint import load_model
from termdemo.scoring.config import AUDIO_TUNING_FILE, read_config
from termdemo.scoring.encoders import tuned_whisper_encoder

ASSETS = Path(__file__).parents[1] / "assets"


@pytest.fixture(scope="module")
def speech():
    return load_audio(ASSETS / "dialogue.flac").channels[0]


def listen(samples, rate=SAMPLE_RATE, **options):
    return termdemo.analyze((rate, samples), transcript=False, **options)


def curve(samples, **options):
    return np.array(listen(samples, **options).curves["ao"].p, float)


def test_the_default_result():
    stages = list(analyze_in_stages(ASSETS / "dialogue.flac", Options()))
    first, *_, last = (stage.result for stage in stages if stage.result)
    result = json.loads(json.dumps(last.to_dict(), allow_nan=False))
    assert list(first.curves) == ["ao"] and first.curves["ao"] == last.curves["ao"]
    assert [stage.fraction for stage in stages] == sorted(stage.fraction for stage in stages)
    assert result["language"] == "en" and "bicycle" in [word["text"] for word in result["words"]]
    assert list(result["curves"]) == ["ao", "ef", "eot"]
    for drawn in result["curves"].values():
        assert drawn["time"][:2] == [0.1, 0.2] and len(drawn["p"]) == int(result["duration"] * 10)
        assert drawn["p"][0] is None and 0 <= drawn["p"][-1] <= 1
    final = result["pauses"][-1]
    assert result["verdict"] == {"model": "ef", "p": final["p"]["ef"], "terminal": final["terminal"]["ef"]}
    for pause in result["pauses"]:
        assert pause["p"]["ao"] == result["curves"]["ao"]["p"][round(pause["start"] * 10) + 1]


@pytest.mark.parametrize("seed", range(3))
def test_the_curve_never_looks_ahead(speech, seed):
    end = np.random.default_rng(seed).integers(SAMPLE_RATE, 12 * SAMPLE_RATE)
    louder_later = np.concatenate([speech[:end], 10 * speech[end : end + SAMPLE_RATE]])
    cut = curve(speech[:end])
    np.testing.assert_allclose(cut, curve(louder_later)[: len(cut)], atol=0.02)


def test_the_fast_encoder_is_within_two_points_of_one_plain_pass(speech):
    config, model = read_config(locate("ao"), "ao"), load_model("ao")
    plain = tuned_whisper_encoder(
        config.audio_encoder, locate("ao") / AUDIO_TUNING_FILE if config.audio_tuned else None
    ).to(best_device())
    samples = torch.from_numpy(Leveller().level(whole_steps(speech[: 14 * SAMPLE_RATE])))
    expected = model.probabilities(model.audio_parts(plain.encode(samples, None, torch.arange(140))[0])).numpy()
    fast = curve(speech[: 14 * SAMPLE_RATE])
    assert np.nanmax(np.abs(fast - expected)) < 0.02


def test_trailing_silence_and_a_quiet_microphone_change_nothing(speech):
    clip = speech[: int(8.45 * SAMPLE_RATE)]
    verdict = listen(clip).verdict
    assert listen(np.pad(clip, (0, 5 * SAMPLE_RATE))).verdict.p == pytest.approx(verdict.p, abs=0.02)
    assert listen(clip / 30).verdict.p == pytest.approx(verdict.p, abs=0.05)


def test_an_ending_is_judged_as_a_recording_that_ends_there(speech):
    times = [0.1, 2.9, 4.03, 8.45, 13.156]
    judged = [scores["ao"] for scores in judge_endings((SAMPLE_RATE, speech), times, Options(transcript=False))]
    assert judged[0] is None
    cut = [listen(speech[: round(time * SAMPLE_RATE)]).verdict.p for time in times[1:]]
    assert judged[1:] == pytest.approx(cut, abs=0.02)


@pytest.mark.parametrize(
    "samples",
    [np.zeros(0), np.zeros(800), np.zeros(3 * SAMPLE_RATE), np.random.default_rng(0).normal(0, 0.1, 5 * SAMPLE_RATE)],
    ids=["nothing", "50 ms", "silence", "noise"],
)
def test_without_speech_there_are_no_words_and_no_pauses(samples):
    result = termdemo.analyze((SAMPLE_RATE, samples)).to_dict()
    assert (result["words"], result["pauses"], result["verdict"]) == ([], [], None)
    assert all(p is None for drawn in result["curves"].values() for p in drawn["p"])


def test_for_a_language_that_no_model_reads_the_verdict_rests_on_the_audio():
    result = termdemo.analyze(ASSETS / "finished.flac", language="de")
    assert result.verdict.model == "ao" and "(de)" in result.notes[0]
    assert set(result.curves["eot"].p) == {None}


def test_context_and_threshold():
    plain, asked = (
        termdemo.analyze(ASSETS / "finished.flac", ["eot"], context=context, threshold=1)
        for context in (None, "How can I help?")
    )
    assert plain.curves["eot"].p != asked.curves["eot"].p
    assert plain.curves["eot"].threshold == 1 and not plain.verdict.terminal


def on_two_channels(speech, echo):
    channels = np.zeros((2, len(speech)), "f4")
    for turn in read_turns(ASSETS / "dialogue.rttm"):
        within = slice(round(turn.start * SAMPLE_RATE), round(turn.end * SAMPLE_RATE))
        channels[int(turn.speaker == "Caller"), within] = speech[within]
    return channels + echo * np.roll(channels[::-1], 800, axis=1)


@pytest.mark.parametrize("echo", [0, 0.05])
def test_channels_give_the_changes_of_the_speaker_file(speech, echo):
    by_file = listen(speech, speakers=ASSETS / "dialogue.rttm").changes
    by_channel = listen(on_two_channels(speech, echo), speakers="channels").changes
    assert [c.outgoing for c in by_channel] == [{"Agent": "left", "Caller": "right"}[c.outgoing] for c in by_file]
    assert [c.time for c in by_channel] == pytest.approx([c.time for c in by_file], abs=0.2)


def test_speakers_that_do_not_fit_are_refused(speech):
    with pytest.raises(termdemo.InputError, match="one channel"):
        listen(speech, speakers="channels")
    with pytest.raises(termdemo.InputError, match="same sound"):
        listen(np.stack([speech, speech]), speakers="channels")
    with pytest.raises(termdemo.InputError, match="do not fit"):
        listen(speech, speakers=[Turn("A", 0, 100)])


@pytest.mark.parametrize(("rate", "most_samples"), [(16_000, 3000), (48_000, 20_000), (8000, 90_000)])
def test_a_stream_draws_the_curve_of_the_file(speech, rate, most_samples):
    long = np.tile(speech, 2)  # Past the 30 s at which the encoder's positions wrap.
    samples = np.interp(np.arange(0, len(long), SAMPLE_RATE / rate), np.arange(len(long)), long)
    cuts = np.random.default_rng(rate).integers(most_samples, size=2 * len(samples) // most_samples).cumsum()
    stream, whole = termdemo.Stream(), listen(samples, rate)
    times, p = zip(*(point for chunk in np.split(samples, cuts) for point in stream.feed((rate, chunk))), strict=True)
    assert len(times) >= len(whole.curves["ao"].time) - 1 and list(times) == whole.curves["ao"].time[: len(times)]
    np.testing.assert_allclose(np.array(p, float), np.array(whole.curves["ao"].p[: len(p)], float), atol=0.02)
    assert {pause.start for pause in whole.pauses} <= {pause.start for pause in stream.pauses}
    assert len(stream._listener.detector.spans) == 1


@pytest.mark.parametrize("model", ["ao", "ef"])
def test_a_stream_is_done_in_a_terminal_pause_and_fills_in_the_words(speech, model):
    stream = termdemo.Stream(model, threshold=0)
    states = []
    for until in (2, 3, 4):
        stream.feed((SAMPLE_RATE, speech[len(states) and (until - 1) * SAMPLE_RATE : until * SAMPLE_RATE]))
        states.append(stream.done)
    assert states == [False, True, False]
    assert stream.transcribe()[-1].text == "today?"
    assert stream.transcribe() == []
