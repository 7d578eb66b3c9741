"""Load each model once, however many threads ask for it."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

_loaded: dict[Hashable, Any] = {}
_loading = threading.RLock()  # One for all: transformers changes torch's global state while it loads.


def load_once(key: Hashable, load: Callable[[], T]) -> T:
    if key not in _loaded:
        with _loading:
            if key not in _loaded:
                _loaded[key] = load()
    return _loaded[key]
