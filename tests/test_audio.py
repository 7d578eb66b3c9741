import os
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from termdemo.audio import SAMPLE_RATE, Converter, load_audio
from termdemo.errors import InputError
from termdemo.level import Leveller, whole_steps
from termdemo.speech import SpeechDetector, find_speech

ASSETS = Path(__file__).parents[1] / "assets"


@pytest.fixture(scope="module")
def speech():
    return load_audio(ASSETS / "hesitant.flac").channels[0]


def encode(path, channels, codec, rate=SAMPLE_RATE, container=None):
    layout = {1: "mono", 2: "stereo"}[len(channels)]
    with av.open(path, "w", format=container) as file:
        stream = file.add_stream(codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(channels, "f4"), "fltp", layout)
        frame.sample_rate = SAMPLE_RATE
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def edges(samples):
    return [time for span in find_speech(samples) for time in (span.start, span.end)]


@pytest.mark.parametrize(
    ("name", "codec", "rate", "container"),
    [
        ("a.wav", "pcm_s24le", 96_000, None),
        ("a.wav", "pcm_mulaw", 8000, None),
        ("Débat n°1 (final).MP3", "libmp3lame", 44_100, "mp3"),
        ("memo-named.wav", "aac", 48_000, "ipod"),
        ("a.opus", "libopus", 48_000, None),
        ("http:a.aiff", "pcm_s16be", 16_000, "aiff"),
    ],
)
def test_forms_of_one_recording_have_the_same_speech(tmp_path, speech, name, codec, rate, container):
    audio = load_audio(encode(tmp_path / name, [speech], codec, rate, container))
    assert edges(audio.channels[0]) == pytest.approx(edges(speech), abs=0.1)
    assert not audio.notes


@pytest.mark.parametrize("gains", [(1, 1), (1, -1), (0, 1)])
def test_stereo_keeps_the_sound(tmp_path, speech, gains):
    mixed = load_audio(encode(tmp_path / "a.wav", np.outer(gains, speech), "pcm_f32le")).channels[0]
    assert np.abs(np.abs(mixed) - np.abs(speech)).max() < 1e-4


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x.astype("f8"),
        lambda x: (x * 2**15).astype("i2"),
        lambda x: (x * 2**31).astype("i4"),
        lambda x: (x * 2**7 + 128.5).astype("u1"),
        lambda x: x[:, None],
        lambda x: x[None],
        lambda x: np.stack([x, x], 1),
        lambda x: np.stack([x, x], 0),
        lambda x: x.tolist(),
    ],
)
def test_arrays_of_any_usual_type_and_shape(speech, form):
    assert np.abs(load_audio((SAMPLE_RATE, form(speech))).channels[0] - speech).max() < 0.01


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ((16_000, np.array([0.0, np.nan])), "NaN"),
        ((0, np.zeros(9)), "sample rate"),
        ((16_000, np.zeros((2, 2, 2))), "not audio"),
        (np.zeros(9), "pair"),
        ("no/such.wav", "such.wav cannot be read: No such file"),
    ],
)
def test_bad_sources_are_refused(source, cause):
    with pytest.raises(InputError, match=cause):
        load_audio(source)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("empty.wav", ""),
        ("notes.mp3", "not a recording\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:8,\nreal.aac\n#EXT-X-ENDLIST\n"),
        ("list.wav", "ffconcat version 1.0\nfile real.aac\n"),
    ],
)
def test_files_that_hold_no_audio_of_their_own_are_refused(tmp_path, speech, name, text):
    encode(tmp_path / "real.aac", [speech], "aac")
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        load_audio(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.flac", "flac"), ("a.wav", "pcm_s16le"), ("a.mp3", "libmp3lame"), ("a.webm", "libopus")]
)
def test_a_file_that_is_cut_off_is_read_and_says_so(tmp_path, speech, name, codec):
    path = encode(tmp_path / name, [speech], codec, 48_000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    audio = load_audio(path)
    assert 2 < audio.duration < 5
    assert "cut off" in audio.notes[0]


def test_the_limit_on_length(speech):
    for source in (ASSETS / "hesitant.flac", (SAMPLE_RATE, speech)):
        with pytest.raises(InputError, match="longer than the limit"):
            load_audio(source, most_seconds=3)


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_days_of_silence_that_declare_no_length_are_refused_in_little_memory(tmp_path):
    with av.open(path := tmp_path / "days.mka", "w", "matroska", container_options={"live": "1"}) as file:
        stream = file.add_stream("flac", 8000, {"frame_size": "64000"}, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 64_000), "i2"), "s16", "mono")
        frame.sample_rate = 8000
        eight_seconds = bytes(stream.encode(frame)[0])
        for second in range(0, 2 * 86_400, 8):
            packet = av.Packet(eight_seconds)
            packet.stream, packet.time_base, packet.pts = stream, Fraction(1), second
            file.mux(packet)
    with av.open(path) as file:
        assert path.stat().st_size < 1e6 and not file.duration
    capped = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))"
    load = f"from termdemo.audio import load_audio; load_audio({str(path)!r}, most_seconds=7200)"
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # Each thread's buffer would count.
    run = subprocess.run([sys.executable, "-c", f"{capped}; {load}"], capture_output=True, text=True, env=env)
    assert "days.mka is longer than the limit of 120 minutes" in run.stderr


@pytest.mark.parametrize("seed", range(3))
def test_how_audio_is_cut_into_chunks_changes_nothing(speech, seed):
    rng = np.random.default_rng(seed)
    converter = Converter("test")
    chunks = np.split(speech, np.sort(rng.integers(len(speech), size=30)))
    converted = np.concatenate([*(converter.convert(44_100, chunk[None]) for chunk in chunks), *converter.flush()], 1)
    assert np.allclose(converted, load_audio((44_100, speech)).channels, atol=1e-5)

    leveller, detector, padded = Leveller(), SpeechDetector(), whole_steps(speech, 3)
    for piece in np.split(padded, 1600 * np.unique(rng.integers(1, 70, size=20))):
        detector.feed(leveller.level(piece))
    assert detector.spans == find_speech(speech)
