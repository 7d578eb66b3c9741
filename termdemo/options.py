"""What an analysis can be told, checked before any work starts."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING

from termdemo.errors import InputError

if TYPE_CHECKING:
    from termdemo.formats.turns import Turn

AUDIO_MODELS = ("ao", "ef", "eot")
TEXT_MODELS = ("eot",)
CHANNELS = "channels"

Models = Iterable[str | os.PathLike] | str | None
Speakers = str | os.PathLike | Sequence["Turn"] | None


def model_names(models: Models, default: tuple[str, ...]) -> tuple[str, ...]:
    """A list of names, or one string of them with commas."""
    names = (str(name).strip() for name in (models.split(",") if isinstance(models, str) else models or ()))
    return tuple(dict.fromkeys(filter(None, names))) or default


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise InputError(f"The threshold is {threshold!r}. Give a probability from 0 to 1.")


@dataclass(frozen=True)
class Options:
    models: Models = None
    language: str | None = None
    transcript: bool = True
    speakers: Speakers = None
    context: str | None = None
    threshold: float | None = None
    most_seconds: float = math.inf

    def __post_init__(self) -> None:
        check_threshold(self.threshold)

    @property
    def chosen_models(self) -> tuple[str, ...]:
        return model_names(self.models, AUDIO_MODELS if self.transcript else AUDIO_MODELS[:1])
