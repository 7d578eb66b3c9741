"""Load each model once, however many threads ask for it."""

import threading
from collections.abc import Callable, Hashable
from typing import Any

from termdemo.memory import release_free_memory

_loaded: dict[Hashable, Any] = {}
_loading = threading.RLock()  # One for all: transformers changes torch's global state while it loads.


def load_once[T](key: Hashable, load: Callable[[], T]) -> T:
    if key not in _loaded:
        with _loading:
            if key not in _loaded:
                _loaded[key] = load()
                release_free_memory()  # The weights as they were stored, and the copies made on the way.
    return _loaded[key]
