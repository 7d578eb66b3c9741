"""A recording in, its result out: the steps in order, with progress between them."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from termdemo.audio import Audio, Source, load_audio
from termdemo.changes import assign_speakers, possible_endings, tidy_turns
from termdemo.channels import channel_names, separate_speakers
from termdemo.formats.turns import Turn, check_fit, read_turns
from termdemo.judge import Judge
from termdemo.options import CHANNELS, Models, Options, Speakers
from termdemo.reading import Reading
from termdemo.results import AudioResult, Progress, Scores
from termdemo.scoring.checkpoint import load_model
from termdemo.summary import peaks, summarise
from termdemo.track import Track
from termdemo.transcript import Word, check_language, load_transcriber


def load_speakers(source: Source, options: Options) -> tuple[Audio, list[Turn], Sequence[str | None]]:
    """The audio, its turns, and the speaker of each channel."""
    speakers, origin = options.speakers, "The speaker turns"
    if speakers == CHANNELS:
        audio = load_audio(source, mix=False, most_seconds=options.most_seconds)
        names = channel_names(audio)
        return audio, separate_speakers(audio, names), names
    if isinstance(speakers, str | os.PathLike):
        recording = Path(source).stem if isinstance(source, str | os.PathLike) else None
        origin, speakers = Path(speakers).name, read_turns(Path(speakers), recording)
    audio = load_audio(source, most_seconds=options.most_seconds)
    check_fit(speakers or [], audio.duration, origin)
    return audio, list(speakers or []), [None]


class Analysis:
    def __init__(self, source: Source, options: Options, endings: Sequence[float] = ()) -> None:
        self.options, self.endings = options, endings
        self.language = check_language(options.language)
        audio, turns, speakers = load_speakers(source, options)
        self.models = [load_model(name) for name in options.chosen_models]
        self.duration, self.notes = round(audio.duration, 3), list(audio.notes)
        self.turns, self.waveform = tidy_turns(turns, self.duration), peaks(audio.channels)
        self.tracks = [Track(*pair) for pair in zip(audio.channels, speakers, strict=True)]
        self.words: list[Word] = []
        self.judge = Judge([model for model in self.models if not model.text_encoder], Reading([]), options.threshold)

    def result(self) -> AudioResult:
        result = summarise(self.tracks, self.turns, self.judge, self.duration, self.waveform)
        words = self.attributed_words() if self.options.transcript else []
        return replace(result, language=self.language, words=words, notes=list(self.notes))

    def attributed_words(self) -> list[Word]:
        words = sorted(self.words, key=lambda word: word.start)
        return assign_speakers(words, self.turns) if self.turns and len(self.tracks) == 1 else words

    def run(self, partial_results: bool) -> Iterator[Progress]:
        readers = [model for model in self.models if model.text_encoder]
        transcribed = bool(readers) or self.options.transcript
        share = (0.25 if transcribed else 1) / len(self.tracks)
        for number, track in enumerate(self.tracks):
            for done in track.listen(self.models, {*possible_endings(self.turns, track.speaker), *self.endings}):
                yield Progress("Listening", share * (number + done))
        if transcribed and any(track.spans for track in self.tracks):
            shown = self.result() if partial_results else None
            yield Progress("Transcribing", 0.25, shown)
            yield from self.transcribe(shown)
        reading = Reading(self.attributed_words())
        for done in reading.read([model for model in readers if model.reads(self.language)], self.options.context):
            yield Progress("Reading", 0.85 + 0.14 * done)
        if reading.words and (unread := [model.name for model in readers if not model.reads(self.language)]):
            self.notes.append(
                f"The language ({self.language}) is not one that {' or '.join(unread)} can read, "
                "so the words are not scored and any verdict rests on the audio."
            )
        self.judge = Judge(self.models, reading, self.options.threshold)

    def transcribe(self, shown: AudioResult | None) -> Iterator[Progress]:
        next_showing = 0
        for number, track in enumerate(self.tracks):
            for batch in load_transcriber().transcribe(track.samples, track.spans, self.language):
                self.language = batch.language
                self.words += [
                    Word(word.text, min(word.start, self.duration), min(word.end, self.duration), track.speaker)
                    for word in batch.words
                ]
                done = (number + min(1, batch.until / self.duration)) / len(self.tracks)
                result = None
                # Ever more rarely, or showing would cost the square of the length.
                if shown and self.options.transcript and len(self.words) > next_showing:
                    next_showing = 2 * len(self.words)
                    result = replace(shown, language=self.language, words=self.attributed_words())
                yield Progress("Transcribing", 0.25 + 0.6 * done, result)


def analyze_in_stages(source: Source, options: Options, partial_results: bool = True) -> Iterator[Progress]:
    """The last item has the whole result. Stop iterating to cancel."""
    analysis = Analysis(source, options)
    yield from analysis.run(partial_results)
    yield Progress("Done", 1.0, analysis.result())


def analyze(
    source: Source,
    models: Models = None,
    language: str | None = None,
    transcript: bool = True,
    speakers: Speakers = None,
    context: str | None = None,
    threshold: float | None = None,
) -> AudioResult:
    """Analyse a file, or a (rate, array) pair.

    models: built-in names, Hub ids or folders. By default ao, ef and eot, or ao alone without a transcript.
    speakers: a file of speaker turns, or "channels".
    context: what someone else said just before, such as a question.
    threshold: one for all models, in place of their own.
    """
    analysis = Analysis(source, Options(models, language, transcript, speakers, context, threshold))
    deque(analysis.run(partial_results=False), maxlen=0)
    return analysis.result()


def judge_endings(source: Source, times: Sequence[float], options: Options) -> list[Scores]:
    """Judge each time as the end of a recording, with its channels mixed."""
    analysis = Analysis(source, replace(options, speakers=None), times)
    deque(analysis.run(partial_results=False), maxlen=0)
    return analysis.judge.scores([analysis.tracks[0].ending(time, None) for time in times])
