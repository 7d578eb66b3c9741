"""Where visitors' files lie, and for how long."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path

from gradio.state_holder import StateHolder


class Storage:
    """Gradio's own `delete_cache` knows only some of the files, and none of the values that sessions keep."""

    def __init__(self, folder: Path, keep_seconds: float) -> None:
        self.folder, self.keep_seconds = folder, keep_seconds
        self.kept: set[Path] = set()

    def holds(self, path: str) -> bool:
        # Read as a relative path, a URL with enough ".." in it would lead here too.
        is_local = Path(path).is_absolute() and "\0" not in path
        return is_local and Path(os.path.realpath(path)).is_relative_to(self.folder)

    def keep_present_files(self) -> None:
        """Before the first visitor, the folder holds only what the page needs, such as its examples."""
        self.kept = set(self.folder.rglob("*"))

    def delete_old_files(self) -> None:
        for parent, folders, files in os.walk(self.folder, topdown=False):
            for path in {Path(parent, name) for name in files + folders} - self.kept:
                with suppress(OSError):  # Already gone, or a folder that is not empty yet.
                    if time.time() - path.lstat().st_ctime > self.keep_seconds:
                        path.rmdir() if path.is_dir() else path.unlink()

    def forget_old_sessions(self, sessions: StateHolder) -> None:
        """Gradio holds the last inputs and outputs of every session in memory."""
        oldest = datetime.now() - timedelta(seconds=self.keep_seconds)
        with sessions.lock:
            for session, used in list(sessions.time_last_used.items()):
                if used < oldest:
                    sessions.session_data.pop(session, None)
                    del sessions.time_last_used[session]


@contextmanager
def private_storage(keep_seconds: float) -> Iterator[Storage]:
    """A new folder for Gradio to use, which only this user can read and which goes when the app stops."""
    if parent := os.environ.get("GRADIO_TEMP_DIR"):
        Path(parent).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="termdemo-", dir=parent or None, ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        os.environ["GRADIO_TEMP_DIR"] = str(folder)
        yield Storage(folder, keep_seconds)
