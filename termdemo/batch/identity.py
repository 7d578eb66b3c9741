"""Digests of all that a result depends on, which tell whether a stored one still holds."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from termdemo.batch.recordings import Recording
from termdemo.catalogue import locate
from termdemo.options import Options
from termdemo.scoring.config import read_config
from termdemo.transcript import check_language, whisper_source

WEIGHT_SUFFIXES = (".json", ".safetensors")  # Not a model's card: rewording it changes no score.


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_stamp(path: Path) -> tuple[int, int, int]:
    """Changes whenever the content does. Copying tools can set the modification time, but not the change time."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def setup_digest(options: Options) -> str:
    """Of the options, and of the models' content wherever it is kept."""
    checkpoints = [weight_digests(locate(name)) for name in options.chosen_models]
    configs = [read_config(locate(name), name) for name in options.chosen_models]
    pretrained = [source for config in configs for source in (config.audio_encoder, config.text_encoder)]
    if options.transcript or any(config.text_encoder for config in configs):
        pretrained.append(whisper_source())
    encoders = [weight_digests(Path(source).expanduser()) or source for source in pretrained if source]
    plain = replace(options, models=options.chosen_models, language=check_language(options.language))
    return digest(vars(plain), checkpoints, encoders)


def input_digest(recording: Recording, setup: str, identify: Callable[[Path], Any]) -> str:
    """Of the setup, the audio and the speakers. `identify` is `file_digest`, or the much quicker `file_stamp`."""
    speakers = recording.speakers
    turns = (speakers.name, identify(speakers)) if isinstance(speakers, Path) else speakers
    return digest(setup, identify(recording.path), turns)


def weight_digests(folder: Path) -> dict[str, str]:
    files = (file for file in folder.glob("*") if file.suffix in WEIGHT_SUFFIXES)
    return {file.name: remembered_digest(file, file_stamp(file)) for file in files}


@cache
def remembered_digest(path: Path, stamp: tuple[int, int, int]) -> str:
    return file_digest(path)


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
