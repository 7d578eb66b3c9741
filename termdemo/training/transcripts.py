"""Whisper's words for training audio: models must learn from the words that they will meet."""

import json
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

from tqdm import tqdm

from termdemo.audio import SAMPLE_RATE
from termdemo.formats.files import write_text
from termdemo.level import Leveller, whole_steps
from termdemo.speech import find_speech
from termdemo.training.recordings import Recording
from termdemo.transcript import Word, load_transcriber, whisper_source

BATCH_SAMPLES = 300 * SAMPLE_RATE


def transcribe_recordings(recordings: Sequence[Recording], cache: Path) -> list[list[Word]]:
    stored = json.loads(cache.read_bytes()) if cache.exists() else {}
    done = stored.get(whisper_source(), [])
    with tqdm(desc="transcribing", total=len(recordings), initial=len(done), delay=2) as bar:
        while len(done) < len(recordings):
            clips: list[tuple] = []
            language, length = recordings[len(done)].conversation.language, 0
            for recording in recordings[len(done) :]:
                if clips and (length > BATCH_SAMPLES or not language or recording.conversation.language != language):
                    break
                samples = recording.samples.astype("f4")
                clips.append((Leveller().level(whole_steps(samples)), find_speech(samples)))
                length += len(samples)
            done += [list(map(astuple, words)) for words in load_transcriber().transcribe_clips(clips, language)]
            write_text(cache, json.dumps({whisper_source(): done}))
            bar.update(len(clips))
    return [[Word(*word) for word in words] for words in done]
