"""A checkpoint in the making: its encoders' files are gathered first, and it appears under its name only when whole."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from termdemo.catalogue import configured_models, locate
from termdemo.errors import InputError
from termdemo.hub import fetch
from termdemo.scoring.config import (
    ADAPTER_CONFIG_FILE,
    ADAPTER_FILE,
    AUDIO_TUNING_FILE,
    CHECKPOINT_FILES,
    CONFIG_FILE,
    FORMAT,
    TEXT_ONLY_KINDS,
    Config,
    read_config,
)
from termdemo.training.settings import Settings


def is_checkpoint(folder: Path) -> bool:
    config = folder / CONFIG_FILE
    if config.is_file():
        return json.loads(config.read_bytes()).get("format") == FORMAT
    return (folder / ADAPTER_CONFIG_FILE).is_file()


def check_destination(out: Path, overwrite: bool) -> None:
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not is_checkpoint(out):
        raise InputError(f"{out} exists and is not a checkpoint. Choose a new folder.")
    if not overwrite:
        raise InputError(f"{out} holds a checkpoint. Choose another folder, or add --overwrite.")


def encoder_checkpoint(name: str) -> tuple[Config, Path] | None:
    """None for a plain pretrained model."""
    if name in configured_models() or is_checkpoint(fetch(name, [CONFIG_FILE, ADAPTER_CONFIG_FILE])):
        return read_config(locate(name), name), locate(name)
    return None


def pinned(source: str) -> str:
    return str(Path(source).resolve()) if Path(source).is_dir() else source


def begin(settings: Settings, draft: Path) -> Config:
    """Copy the tuned encoders that the settings name into `draft`, and describe them."""
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    config = Config(settings.kind, hidden_width=settings.hidden_width)
    if settings.kind not in TEXT_ONLY_KINDS:
        audio = Config("ao", audio_encoder=pinned(settings.audio_encoder))
        audio = replace(audio, audio_layers=settings.audio_layers, audio_pooling=settings.audio_pooling)
        audio, folder = encoder_checkpoint(settings.audio_encoder) or (audio, draft)
        if not audio.audio_encoder:
            raise InputError(f"{settings.audio_encoder} has no audio encoder. Give one such as ao.")
        if audio.audio_tuned:
            shutil.copyfile(folder / AUDIO_TUNING_FILE, draft / AUDIO_TUNING_FILE)
        config = replace(config, **{name: value for name, value in vars(audio).items() if name.startswith("audio_")})
    if settings.kind != "ao":
        text = Config("to", text_encoder=pinned(settings.text_encoder))
        text, folder = encoder_checkpoint(settings.text_encoder) or (text, draft)
        if not text.text_encoder:
            raise InputError(f"{settings.text_encoder} has no text encoder. Give one such as eot.")
        for name in (ADAPTER_CONFIG_FILE, ADAPTER_FILE) if text.text_adapted else ():
            shutil.copyfile(folder / name, draft / name)
        config = replace(
            config, text_encoder=text.text_encoder, text_adapted=text.text_adapted, languages=text.languages
        )
    return config


def finish(config: Config, draft: Path, out: Path) -> None:
    """Other files in `out` stay. The config goes first and comes last, so a half-replaced checkpoint never loads."""
    (draft / CONFIG_FILE).write_text(config.to_json())
    out.mkdir(parents=True, exist_ok=True)
    for name in CHECKPOINT_FILES:
        (out / name).unlink(missing_ok=True)
    for name in reversed(CHECKPOINT_FILES):
        if (draft / name).exists():
            shutil.copyfile(draft / name, out / name)  # Not moved: safetensors' files are for their owner alone.
    shutil.rmtree(draft)
