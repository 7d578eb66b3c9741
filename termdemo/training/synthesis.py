"""Speak text corpora with Piper, for wording that the recordings lack. The result is synthetic speech.

python -m termdemo.training.synthesis FOLDER CLIPS CORPUS...
"""

import random
import sys
import wave
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from tqdm import tqdm

from termdemo.hub import fetch
from termdemo.text import SENTENCE_ENDS, readable_words
from termdemo.training.corpus import UNKNOWN_GROUP, Conversation, Corpus, Utterance, write_conversations

VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "john": "en/en_US/john/medium/en_US-john-medium",
}
MOST_WORDS = 9  # Only the ending carries the label, and synthesis is paid by the second.


@cache
def load_voice(name: str) -> Any:
    from piper import PiperVoice

    model, config = (VOICES[name] + end for end in (".onnx", ".onnx.json"))
    folder = fetch("rhasspy/piper-voices", [model, config])
    return PiperVoice.load(folder / model, folder / config)


def endings(corpus: Corpus, rng: random.Random) -> Iterator[tuple[str, bool]]:
    """(text, terminal): the last words of each labelled utterance, and now and then of a turn cut short."""
    for conversation in corpus.conversations:
        for utterance in conversation.utterances if conversation.language == "en" else ():
            words, terminal = utterance.text.split(), utterance.terminal
            if terminal is None or not words:
                continue
            if terminal and len(words) > 3 and rng.random() < 0.25:
                words, terminal = words[: rng.randint(2, len(words) - 2)], False
                if words[-1].endswith((*SENTENCE_ENDS, ",")):
                    continue
            starts = [index + 1 for index, word in enumerate(words[:-1]) if word.endswith(SENTENCE_ENDS)]
            text = " ".join(words[max([len(words) - MOST_WORDS, 0, *starts]) :])
            yield text if terminal else text.rstrip(".,?! ") + ",", terminal


def synthesise(corpora: Sequence[Corpus], count: int, folder: Path, seed: int = 0) -> None:
    """Write `count` clips, with as many of each label from each corpus, so that neither tells of the other."""
    from piper import SynthesisConfig

    rng = random.Random(seed)
    chosen = []
    for corpus in corpora:
        distinct = list({text.lower(): (text, terminal) for text, terminal in endings(corpus, rng)}.values())
        for label in (True, False):
            pool = [ending for ending in distinct if ending[1] == label]
            chosen += rng.sample(pool, min(len(pool), count // (2 * len(corpora))))
    (folder / "audio").mkdir(parents=True, exist_ok=True)
    conversations = []
    for number, (text, terminal) in enumerate(tqdm(chosen, "speaking", mininterval=5)):
        path, voice = folder / "audio" / f"{number}.wav", rng.choice(list(VOICES))
        manner = SynthesisConfig(length_scale=rng.uniform(0.8, 1.15), noise_w_scale=rng.uniform(0.6, 1.1))
        if not readable_words(text):
            continue
        with wave.open(str(path), "wb") as file:
            load_voice(voice).synthesize_wav(text, file, manner)
        utterance = Utterance(voice, None, None, text, terminal)
        # Only real speech may choose and calibrate a model.
        conversations.append(Conversation(f"synthetic-{number}", UNKNOWN_GROUP, "en", path, (utterance,)))
    write_conversations(conversations, folder / "train.jsonl.gz")


if __name__ == "__main__":
    from termdemo.training.sources import read_corpus

    synthesise([read_corpus(source) for source in sys.argv[3:]], int(sys.argv[2]), Path(sys.argv[1]))
