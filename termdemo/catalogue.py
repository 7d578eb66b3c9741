"""Model names, and where each one's files are."""

import os
from functools import cache
from pathlib import Path

from termdemo.errors import InputError, ModelError
from termdemo.scoring.config import CHECKPOINT_FILES, TEXT_ONLY_KINDS, read_config

_PACKAGE = Path(__file__).resolve().parent
DATA_FOLDER = _PACKAGE if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent  # A wheel holds them; a checkout not.
PUBLISHED_ADAPTER = "tuanamz/livekit-turn-detector-fisher-eot-lora"
DESCRIPTIONS = {
    "ao": "Audio only: listens to the voice, and needs no transcript.",
    "ef": "Early fusion: listens to the voice and reads the words, in one network.",
    "eot": "End of turn: a small language model that reads the words (English and French).",
    "to": "Text only: a classifier on the words (English and French).",
    "lf": "Late fusion: a learned mix of an audio score and a text score.",
    "af": "Average fusion: the mean of an audio score and a text score.",
    "ao-wav2vec2": "Audio only, on wav2vec2 and the last 3 s, as in the paper. Much slower than ao.",
    "eot-fisher": "The published English adapter, from the Hub. The LiveKit Model License allows it only within "
    "the LiveKit Agents framework.",
}


def configured_models() -> dict[str, str]:
    """Each name's folder or Hub id: the built-in ones, overlaid with TERMDEMO_MODELS."""
    sources = {name: str(DATA_FOLDER / "models" / name) for name in DESCRIPTIONS} | {"eot-fisher": PUBLISHED_ADAPTER}
    for entry in filter(str.strip, os.environ.get("TERMDEMO_MODELS", "").split(",")):
        name, _, source = (part.strip() for part in entry.partition("="))
        if not name or not source:
            raise InputError(f"TERMDEMO_MODELS has {entry!r}. Write NAME=SOURCE, as in ef=org/repo,ao=./mine.")
        sources[name] = source
    return sources


@cache
def _download(source: str) -> Path:
    from termdemo.hub import fetch

    return fetch(source, CHECKPOINT_FILES)


def locate(name: str) -> Path:
    """The local folder of a configured name, a folder or a Hub id."""
    sources = configured_models()
    source = sources.get(name, name)
    if (folder := Path(source).expanduser()).is_dir():
        return folder.resolve()
    if "/" not in source:
        raise ModelError(f"There is no model {source!r}. Use one of {', '.join(sources)}, a folder or a Hub id.")
    try:
        return _download(source)
    except ModelError as error:
        raise ModelError(f"Model {name}: {error}" if name in sources else str(error)) from error


def describe(name: str) -> str:
    return DESCRIPTIONS.get(name, "A model that this app's owner added.")


def needs_audio(name: str) -> bool:
    if name in DESCRIPTIONS:  # Answered without a download.
        return name not in (*TEXT_ONLY_KINDS, "eot-fisher")
    return read_config(locate(name), name).kind not in TEXT_ONLY_KINDS
