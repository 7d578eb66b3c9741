"""The one way in for audio: a file, or a (rate, array) pair, to 16 kHz samples."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path
from typing import Any

import av
import numpy as np

from termdemo.errors import InputError

SAMPLE_RATE = 16_000
POINTS_PER_SECOND = 10
STEP_SAMPLES = SAMPLE_RATE // POINTS_PER_SECOND
MOST_CHANNELS = 16
RATES = range(4_000, 384_001)
MISSING_END_SECONDS = 0.5  # Lossy codecs' headers are off by less than this.

# Only formats that hold their own sound: a playlist would make FFmpeg open whatever it names.
CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dts,eac3,flac,flv,gsm,matroska,mov,mp3,mpeg,mpegts,mxf,nistsphere,ogg,rm,"
    "w64,wav,wv"
)
_SUFFIXES = """3gp aac ac3 aif aifc aiff amr ape au avi bwf caf flac flv gsm m2ts m4a m4b m4v mka mkv mov mp2 mp3 mp4
mpeg mpg mxf oga ogg opus rm sph ts w64 wav webm wma wmv wv"""
AUDIO_SUFFIXES = frozenset(f".{suffix}" for suffix in _SUFFIXES.split())

Source = str | os.PathLike | tuple[int, Any]


@dataclass(frozen=True)
class Audio:
    channels: np.ndarray  # [channel, sample], float32 at SAMPLE_RATE; one channel unless they were kept apart.
    name: str
    notes: tuple[str, ...] = ()

    @property
    def duration(self) -> float:
        return self.channels.shape[1] / SAMPLE_RATE


class Converter:
    """Consecutive chunks of any rate to 16 kHz, mixed to one channel unless they are to be kept apart."""

    def __init__(self, name: str, mix: bool = True) -> None:
        self.name, self.mix = name, mix
        self.form: tuple[int, int] | None = None
        self.resamplers: list[av.AudioResampler] = []
        self.products = np.zeros((0, 0))

    def convert(self, rate: int, chunk: np.ndarray) -> np.ndarray:
        """[channel, sample] to [channel, sample]."""
        if rate not in RATES:
            raise InputError(f"{self.name}: the sample rate is {rate}. It must be from 4,000 to 384,000 Hz.")
        if not np.isfinite(chunk).all():
            raise InputError(f"{self.name}: some samples are NaN or infinite. Replace them, or export it again.")
        pieces = []
        if self.form != (rate, len(chunk)):  # Broadcasts change their form between programmes.
            if self.form and not self.mix and self.form[1] != len(chunk):
                raise InputError(f"{self.name}: the number of channels changes on the way. Give a speaker file.")
            pieces += self.flush()
            self.form, self.products = (rate, len(chunk)), np.zeros((len(chunk), len(chunk)))
            count = 0 if rate == SAMPLE_RATE else 1 if self.mix else len(chunk)
            self.resamplers = [av.AudioResampler("flt", "mono", SAMPLE_RATE) for _ in range(count)]
        if self.mix and len(chunk) > 1:
            chunk = self.downmix(chunk)
        if self.resamplers and chunk.size:
            frames = [av.AudioFrame.from_ndarray(np.ascontiguousarray(row[None]), "flt", "mono") for row in chunk]
            for frame in frames:
                frame.sample_rate = rate
            chunk = self.resample(frames)
        return np.concatenate([*pieces, chunk], axis=1)

    def convert_all(self, chunks: Iterator[tuple[int, np.ndarray]]) -> Iterator[np.ndarray]:
        yield from starmap(self.convert, chunks)
        yield from self.flush()

    def flush(self) -> list[np.ndarray]:
        return [self.resample([None] * len(self.resamplers))] if self.resamplers else []

    def resample(self, frames: list) -> np.ndarray:
        outputs = (resampler.resample(frame) for resampler, frame in zip(self.resamplers, frames, strict=True))
        return np.stack([np.concatenate([np.zeros(0, "f4"), *(f.to_ndarray()[0] for f in out)]) for out in outputs])

    def downmix(self, chunk: np.ndarray) -> np.ndarray:
        """The mean of the channels that carry sound, turning over any that would cancel the loudest."""
        self.products += chunk @ chunk.T
        energy = self.products.diagonal()
        loudest = energy.argmax()
        signs = np.where(self.products[loudest] < -0.5 * np.sqrt(energy * energy[loudest]), -1, 1)
        return (signs / max(1, np.count_nonzero(energy))).astype("f4")[None] @ chunk


def as_channels(array: Any, name: str) -> np.ndarray:
    """Samples of any usual type and shape to [channel, sample] in float32, with full scale at 1."""
    array = np.asarray(array)
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2):
        raise InputError(f"{name}: an array of {array.dtype} and shape {array.shape} is not audio samples.")
    samples = np.atleast_2d(array).astype("f4")
    if array.dtype.kind != "f":
        # int64 is what a list of 16-bit values becomes; no audio is that wide.
        full_scale = 2.0 ** (15 if array.itemsize == 8 else 8 * array.itemsize - 1)
        samples = samples / full_scale - (array.dtype.kind == "u")
    if array.ndim == 2 and (len(samples) > MOST_CHANNELS or samples.shape[1] <= 2):
        samples = samples.T
    if len(samples) > MOST_CHANNELS:
        raise InputError(
            f"{name}: the shape {array.shape} has over {MOST_CHANNELS} channels. Give (samples, channels)."
        )
    return samples if len(samples) else np.zeros((1, 0), "f4")


def unpack(pair: Any, name: str) -> tuple[int, np.ndarray]:
    if not isinstance(pair, tuple | list) or len(pair) != 2 or not isinstance(pair[0], int | float | np.number):
        raise InputError(f"Audio is a path or a (rate, array) pair, not {type(pair).__name__}.")
    return int(pair[0]), as_channels(pair[1], name)


def too_long(name: str, most_seconds: float) -> InputError:
    return InputError(f"{name} is longer than the limit of {most_seconds / 60:g} minutes. Send it in parts.")


def declared_seconds(container: Any, stream: Any) -> float:
    """0 if the file does not say. An MP3 need not, and FFmpeg's guess from its bit rate can be far too high."""
    if container.format.name in ("mp3", "aac") and not stream.start_time:
        return 0.0
    if stream.duration:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0.0


def is_short_wav(path: Path) -> bool:
    """FFmpeg silently trusts the file's size over its header. Recorders that stream write a size of about 2 or 4 GB."""
    with path.open("rb") as file:
        header = file.read(8)
    size = int.from_bytes(header[4:], "little")
    return header.startswith(b"RIFF") and path.stat().st_size + 1000 < size < 0x7FF00000


def decode(path: Path, most_seconds: float, notes: list[str]) -> Iterator[tuple[int, np.ndarray]]:
    """(rate, [channel, sample]) for about a second at a time. Damage that leaves something to hear goes to `notes`."""
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", options={"format_whitelist": CONTAINERS}) as container,
        ):
            if not container.streams.audio:
                raise InputError(f"{path.name} has no sound track.")
            stream = container.streams.audio[0]
            declared = declared_seconds(container, stream)
            if declared > most_seconds + 1:
                raise too_long(path.name, most_seconds)
            seconds, damaged = 0.0, is_short_wav(path)
            gatherer, form = None, None
            for packet in container.demux(stream):
                try:
                    frames = packet.decode()
                except av.InvalidDataError:
                    damaged = True
                    continue
                for frame in frames:
                    if form != (form := (frame.sample_rate, frame.layout.nb_channels, frame.format.name)):
                        yield from gathered(gatherer, None)
                        gatherer = av.AudioResampler("fltp", frame_size=frame.sample_rate)
                    frame.pts = None
                    seconds += frame.samples / frame.sample_rate
                    yield from gathered(gatherer, frame)
            yield from gathered(gatherer, None)
    except (OSError, av.FFmpegError) as error:
        cause = error.strerror if not path.is_file() else "it is empty" if not path.stat().st_size else None
        raise InputError(f"{path.name} cannot be read: {cause or 'it is not audio in a known format'}.") from error
    if not seconds:
        raise InputError(f"{path.name} cannot be read: it holds no sound.")
    if declared - seconds > MISSING_END_SECONDS:
        notes.append(f"The file is cut off or damaged: {seconds:.1f} s of its {declared:.1f} s were analysed.")
    elif damaged:
        notes.append(f"The file is cut off or damaged: the {seconds:.1f} s that could be read were analysed.")


def gathered(gatherer: av.AudioResampler | None, frame: Any) -> Iterator[tuple[int, np.ndarray]]:
    for whole in gatherer.resample(frame) if gatherer else ():
        yield whole.sample_rate, whole.to_ndarray()


def load_audio(source: Source, mix: bool = True, most_seconds: float = math.inf) -> Audio:
    notes: list[str] = []
    if isinstance(source, str | os.PathLike):
        name = Path(source).name
        chunks = decode(Path(source), most_seconds, notes)
    else:
        name = "The audio"
        rate, array = unpack(source, name)
        chunks = ((rate, array[:, at : at + rate]) for at in range(0, max(1, array.shape[1]), max(1, rate)))
    # One buffer that grows in place: joining pieces would need twice the memory.
    interleaved, length = bytearray(), 0
    for piece in Converter(name, mix).convert_all(chunks):
        interleaved += piece.T.tobytes()
        length += piece.shape[1]
        if length > most_seconds * SAMPLE_RATE:
            raise too_long(name, most_seconds)
    channels = np.frombuffer(interleaved, "f4").reshape(length, len(piece)).T
    return Audio(np.ascontiguousarray(channels), name, tuple(notes))
