"""What the decoder attends to during one search. A row is a window.

There are no keys and values of the audio: the decoder carries its queries over to the encoder's own states. All layers
then read the same two matrices in place of two each, and a step's time goes mostly on reading memory.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from termdemo.accelerate import FastLinear
from termdemo.hardware import compute_dtype
from termdemo.recognition.encoder import Encoded


def centred(states: Tensor) -> Tensor:
    """Softmax ignores what all frames share, and without it bf16 has digits left for how they differ."""
    return states - states.mean(dim=0)


class PackedAudio:
    """For a processor: each row at its own length, laid out once for the hundreds of products to come."""

    def __init__(self, windows: Sequence[Encoded]) -> None:
        self.rows = [(FastLinear(centred(w.states), w.log_counts), FastLinear(w.states.T)) for w in windows]

    def attend(self, queries: Tensor) -> tuple[Tensor, Sequence[Tensor]]:
        """[row, head, width] to the mean states, of the same shape, and each row's weights [head, frame]."""
        means, weights = [], []
        for query, (score, average) in zip(queries, self.rows, strict=True):
            weights.append(score.forward(query).softmax(-1))
            means.append(average.forward(weights[-1]))
        return torch.stack(means), weights

    def keep(self, rows: list[int]) -> None:
        self.rows = [self.rows[row] for row in rows]


class StackedAudio:
    """For a GPU: all rows in one product."""

    def __init__(self, windows: Sequence[Encoded]) -> None:
        dtype = compute_dtype()
        self.keys = pad_sequence([centred(w.states).to(dtype) for w in windows], batch_first=True)
        self.values = pad_sequence([w.states.to(dtype) for w in windows], batch_first=True)
        self.bias = pad_sequence([w.log_counts.to(dtype) for w in windows], batch_first=True, padding_value=-torch.inf)

    def attend(self, queries: Tensor) -> tuple[Tensor, Sequence[Tensor]]:
        weights = torch.baddbmm(self.bias[:, None], queries, self.keys.mT).softmax(-1)
        return weights @ self.values, weights.unbind()

    def keep(self, rows: list[int]) -> None:
        self.keys, self.values, self.bias = self.keys[rows], self.values[rows], self.bias[rows]


class Memory:
    def __init__(self, windows: Sequence[Encoded], layers: int, heads: int, positions: int) -> None:
        states = windows[0].states
        self.audio = StackedAudio(windows) if states.is_cuda else PackedAudio(windows)
        self.rows, self.position = len(windows), 0
        self.text = states.new_empty(layers, 2, self.rows, heads, positions, states.shape[1] // heads)

    def attend_to_text(self, layer: int, projected: Tensor) -> Tensor:
        """The newest token's query, key and value, [row, 3 * width], to [row, width]."""
        cache = self.text[layer, :, : self.rows, :, : self.position + 1]
        projected = projected.float().view(self.rows, 3, cache.shape[2], 1, -1).transpose(0, 1)
        cache[..., -1:, :] = projected[1:]
        return nn.functional.scaled_dot_product_attention(projected[0], cache[0], cache[1]).flatten(1)

    def drop(self, row: int) -> list[int]:
        """The last row takes its place, which is less to copy than closing the gap. Returns the rows' old numbers."""
        self.rows -= 1
        kept = [self.rows if old == row else old for old in range(self.rows)]
        self.audio.keep(kept)
        if row < self.rows:
            self.text[:, :, row, :, : self.position] = self.text[:, :, self.rows, :, : self.position]
        return kept
