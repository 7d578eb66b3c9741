"""The experiment's samples: each labelled segment, and the 3 s that end where it does, with nothing of what follows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from termdemo.audio import SAMPLE_RATE, STEP_SAMPLES
from termdemo.errors import InputError
from termdemo.evaluation.files import load_samples
from termdemo.training.corpus import UNKNOWN_GROUP, Conversation, Corpus

WINDOW_SECONDS = 3
LONGEST_SECONDS = 29  # Of a segment's sound: what fits in one of Whisper's windows.


@dataclass(frozen=True)
class Sample:
    show: str
    terminal: bool
    language: str | None
    text: str
    duration: float
    segment: np.ndarray
    window: np.ndarray


def usable_conversations(corpus: Corpus) -> list[Conversation]:
    """Speakers of the unknown group may be in any other, so it is left out."""
    usable = [
        conversation
        for conversation in corpus.conversations
        if conversation.group != UNKNOWN_GROUP and any(u.terminal is not None for u in conversation.utterances)
    ]
    if silent := [conversation.id for conversation in usable if not conversation.audio]:
        raise InputError(f"{corpus.name}, {silent[0]}: no audio. The experiment needs a recording for every label.")
    return usable


def cut_samples(conversations: Sequence[Conversation]) -> Iterator[Sample]:
    for conversation in conversations:
        # Silence goes in front, so that no cut is shorter than a step.
        sound = np.pad(load_samples(conversation), (STEP_SAMPLES, 0))
        for utterance in conversation.utterances:
            if utterance.terminal is None:
                continue
            end = (len(sound) - STEP_SAMPLES) / SAMPLE_RATE if utterance.end is None else utterance.end
            duration = round(end - (utterance.start or 0), 3)
            heard = sound[: STEP_SAMPLES + round(end * SAMPLE_RATE)]
            lengths = max(0.1, min(duration, LONGEST_SECONDS)), WINDOW_SECONDS
            cuts = (heard[-round(seconds * SAMPLE_RATE) :].copy() for seconds in lengths)
            yield Sample(conversation.group, utterance.terminal, conversation.language, utterance.text, duration, *cuts)
