"""Is the speaker done? Turn terminality over time, from audio or text."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from termdemo.errors import InputError, ModelError, TermdemoError

if TYPE_CHECKING:
    from termdemo.analysis import analyze
    from termdemo.stream import Stream
    from termdemo.text_analysis import analyze_text

# ONNX Runtime reports to Microsoft unless told otherwise before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = ["InputError", "ModelError", "Stream", "TermdemoError", "analyze", "analyze_text"]
_HOMES = {"analyze": "analysis", "analyze_text": "text_analysis", "Stream": "stream"}


def __getattr__(name: str) -> Any:
    """Import torch only when it is needed."""
    if name not in _HOMES:
        raise AttributeError(f"termdemo has no attribute {name!r}")
    return getattr(import_module(f"termdemo.{_HOMES[name]}"), name)
