"""The recordings that an evaluation reads and the folder that it writes to, each checked."""

import tempfile
from pathlib import Path

import numpy as np

from termdemo.audio import load_audio
from termdemo.errors import InputError
from termdemo.formats.turns import Turn, check_fit
from termdemo.training.corpus import Conversation


def load_samples(conversation: Conversation) -> np.ndarray:
    audio = load_audio(str(conversation.audio))
    check_fit([Turn(u.speaker, u.start or 0, u.end or 0) for u in conversation.utterances], audio.duration, audio.name)
    return audio.channels[0]


def check_writable(folder: Path) -> None:
    """Before the work rather than after it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{folder} cannot be written to ({error.strerror}). Choose another --out folder.") from error
