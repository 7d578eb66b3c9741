"""The files that the page hands to a browser: a recording to play, and downloads."""

import math
import secrets
import wave
from pathlib import Path

import numpy as np
from gradio.utils import get_upload_folder
from gradio_client.utils import encode_file_path

from termdemo.audio import SAMPLE_RATE, Converter, decode
from termdemo.formats.export import export
from termdemo.results import AudioResult
from termdemo.web.figure import write_html

# Each button's label, and how its file's name ends.
DOWNLOADS = {
    "JSON": ".json",
    "CSV": ".csv",
    "Curves CSV": ".curves.csv",
    "HTML figure": ".html",
    "TextGrid": ".TextGrid",
    "ELAN": ".eaf",
    "WebVTT": ".vtt",
}


def file_url(path: Path) -> str:
    return f"gradio_api/file={encode_file_path(str(path))}"


def new_folder() -> Path:
    """Among the uploads, to be deleted as they are, under a name that no other visitor can guess."""
    folder = Path(get_upload_folder(), secrets.token_hex(16))
    folder.mkdir(parents=True)
    return folder


def write_playable(recording: Path) -> Path:
    """What the models heard, as a WAV: browsers cannot play every upload, and seek only roughly in some."""
    converter, path = Converter(recording.name), new_folder() / "recording.wav"
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for chunk in decode(recording, math.inf, []):
            file.writeframesraw((np.clip(converter.convert(*chunk), -1, 1) * 32767).astype("i2").tobytes())
    return path


def write_download(result: AudioResult, recording: Path, ending: str) -> Path:
    path = new_folder() / (recording.stem + ending)
    if ending == ".html":
        write_html(result, path, recording.name)
    else:
        # An ELAN file links to a recording of the same name beside it, not to the server's copy.
        media, table = path.parent / recording.name, "curves" if ending == ".curves.csv" else None
        export(result.to_dict(), path, media, table)
    return path
