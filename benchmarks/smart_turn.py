"""Smart Turn v3.2, the open audio peer, run from the ONNX file in the pipecat-ai wheel (BSD-2).

Only the file is used, so `pip install --no-deps pipecat-ai` is enough.
"""

from importlib.metadata import distribution

import numpy as np
import onnxruntime
from scipy import fft, signal
from whisper.audio import HOP_LENGTH, N_FFT, mel_filters

from termdemo.audio import SAMPLE_RATE

MODEL_FILE = "pipecat/audio/turn/smart_turn/data/smart-turn-v3.2-cpu.onnx"
WINDOW_SAMPLES = 8 * SAMPLE_RATE
THRESHOLD = 0.5


class SmartTurn:
    def __init__(self, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
        path = distribution("pipecat-ai").locate_file(MODEL_FILE)
        self.session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
        self.filters = mel_filters("cpu", 80).numpy()
        self.window = signal.get_window("hann", N_FFT).astype("f4")

    def features(self, samples: np.ndarray) -> np.ndarray:
        """Whisper's log-mel [1, 80, 800] of the last 8 s at 16 kHz: padded on the left, then standardised."""
        heard = np.pad(samples[-WINDOW_SAMPLES:].astype("f4"), (max(0, WINDOW_SAMPLES - len(samples)), 0))
        heard = np.pad((heard - heard.mean()) / np.sqrt(heard.var() + 1e-7), N_FFT // 2, "reflect")
        frames = np.lib.stride_tricks.sliding_window_view(heard, N_FFT)[:-1:HOP_LENGTH]
        log_mel = np.log10((self.filters @ np.abs(fft.rfft(frames * self.window)).T ** 2).clip(min=1e-10))
        return (log_mel.clip(min=log_mel.max() - 8)[None] + 4) / 4

    def network(self, features: np.ndarray) -> float:
        return self.session.run(None, {"input_features": features})[0].item()

    def probability(self, samples: np.ndarray) -> float:
        """That the turn is complete where `samples` end."""
        return self.network(self.features(samples))
