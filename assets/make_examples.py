"""Write the page's examples. All of them are synthetic speech, by Piper: python assets/make_examples.py"""

from pathlib import Path

import av
import numpy as np

from termdemo import analyze
from termdemo.audio import SAMPLE_RATE, load_audio
from termdemo.speech import find_speech
from termdemo.training.synthesis import load_voice

FOLDER = Path(__file__).parent
VOICES = {"Caller": "john", "Agent": "ljspeech"}
# (speaker, silence before, text). What follows a | is spoken, so that the voice is headed there, and then cut off.
EXAMPLES = {
    "finished": [("Caller", 0.3, "I would like to move my appointment to Friday morning.")],
    "unfinished": [("Caller", 0.3, "I would like to move my appointment to the | following Tuesday morning.")],
    "hesitant": [
        ("Agent", 0.3, "I was thinking that we could, um,"),
        ("Agent", 0.7, "take the early train, and,"),
        ("Agent", 0.6, "have lunch when we get there."),
    ],
    "dialogue": [
        ("Agent", 0.4, "Good morning. How can I help you today?"),
        ("Caller", 0.5, "I ordered a bicycle last week, and,"),
        ("Caller", 0.5, "it still has not arrived."),
        (
            "Agent",
            0.4,
            "I am sorry to hear that. Our deliveries usually take a little longer when the | weather is bad.",
        ),
        ("Caller", 0.0, "But I paid for express delivery."),
        ("Agent", 0.5, "You are right. Would you like a refund?"),
        ("Caller", 0.4, "Yes, please."),
    ],
}


def speak(speaker: str, text: str) -> np.ndarray:
    chunks = list(load_voice(VOICES[speaker]).synthesize(text.replace("| ", "")))
    samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
    samples = load_audio((chunks[0].sample_rate, samples)).channels[0]
    spans = find_speech(samples)
    start, end = max(0, spans[0].start - 0.06), spans[-1].end
    if "|" in text:
        end = analyze((SAMPLE_RATE, samples), ["ao"], "en").words[text.split().index("|")].start
    return 0.5 * samples[int(start * SAMPLE_RATE) : int(end * SAMPLE_RATE)]


def write_flac(samples: np.ndarray, path: Path) -> None:
    with av.open(path, "w") as container:
        stream = container.add_stream("flac", rate=SAMPLE_RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray((samples[None] * 32767).astype("i2"), "s16", "mono")
        frame.sample_rate = SAMPLE_RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])


def main() -> None:
    for name, lines in EXAMPLES.items():
        samples, turns = np.zeros(0, "f4"), []
        for speaker, silence, text in lines:
            speech = speak(speaker, text)
            start = len(samples) / SAMPLE_RATE + silence
            turns.append(
                f"SPEAKER {name} 1 {start:.3f} {len(speech) / SAMPLE_RATE:.3f} <NA> <NA> {speaker} <NA> <NA>\n"
            )
            samples = np.concatenate([samples, np.zeros(int(silence * SAMPLE_RATE), "f4"), speech])
        write_flac(np.pad(samples, (0, int(0.6 * SAMPLE_RATE))), FOLDER / f"{name}.flac")
        if len({speaker for speaker, _, _ in lines}) > 1:
            (FOLDER / f"{name}.rttm").write_text("".join(turns))


if __name__ == "__main__":
    main()
