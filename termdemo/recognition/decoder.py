"""Whisper's decoder, one token at a time for a batch of windows. All that changes is in the caller's `Memory`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from termdemo.accelerate import FastLinear, accelerate
from termdemo.hardware import best_device, compute_dtype
from termdemo.whisper_weights import attention, feed_forward, load_decoder, read_alignment_heads, self_attention

MOST_POSITIONS = 228  # The prompt and half of Whisper's context, as in openai-whisper.


@dataclass
class Memory:
    """Keys and values, each [layer, row, head, time, width / heads]. A row is a window."""

    audio_keys: Tensor
    audio_values: Tensor
    text_keys: Tensor
    text_values: Tensor
    rows: int
    position: int = 0

    def drop(self, row: int) -> None:
        """The last row takes its place, which is far less to copy than closing the gap."""
        self.rows -= 1
        if row < self.rows:
            for cache in (self.audio_keys, self.audio_values, self.text_keys, self.text_values):
                cache[:, row] = cache[:, self.rows]

    def attend_to_text(self, layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        keys = self.text_keys[layer, : self.rows, :, : self.position + 1]
        values = self.text_values[layer, : self.rows, :, : self.position + 1]
        keys[:, :, -1:], values[:, :, -1:] = key, value
        return attention(query.float(), keys, values)


class Decoder:
    def __init__(self, source: str) -> None:
        self.dtype = compute_dtype()
        self.module = load_decoder(source)
        self.vocabulary = FastLinear(self.module.token_embedding.weight)
        accelerate(self.module)
        self.layers, self.heads = len(self.module.blocks), self.module.blocks[0].attn.n_head
        self.width = self.module.token_embedding.embedding_dim
        self.alignment_heads = read_alignment_heads(source)

    def remember(self, encoded: Iterable[Tensor], rows: int, frames: int = 1500) -> Memory:
        """`encoded`: [frame, width] for each of `rows` windows."""

        def allocate(length: int, dtype: torch.dtype) -> Tensor:
            shape = (self.layers, rows, self.heads, length, self.width // self.heads)
            return torch.empty(shape, dtype=dtype, device=best_device())

        audio = [allocate(frames, self.dtype) for _ in range(2)]
        text = [allocate(MOST_POSITIONS, torch.float32) for _ in range(2)]
        for row, window in enumerate(encoded):
            window = window.to(self.dtype)
            for layer, block in enumerate(self.module.blocks):
                for cache, project in zip(audio, (block.cross_attn.key, block.cross_attn.value), strict=True):
                    cache[layer, row] = project(window).unflatten(1, (self.heads, -1)).transpose(0, 1)
        return Memory(audio[0], audio[1], text[0], text[1], rows)

    def step(self, memory: Memory, tokens: Sequence[int]) -> tuple[Tensor, Tensor]:
        """A token for each row, to the last state [row, width] and the alignment heads' weights [row, head, frame]."""
        x = self.module.token_embedding.weight[list(tokens), None] + self.module.positional_embedding[memory.position]
        alignment = []
        for layer, block in enumerate(self.module.blocks):
            x = self_attention(block, x, partial(memory.attend_to_text, layer))
            query = block.cross_attn.query(block.cross_attn_ln(x)).view(memory.rows, self.heads, 1, -1)
            scores = (query * query.shape[-1] ** -0.5) @ memory.audio_keys[layer, : memory.rows].mT
            weights = scores.softmax(-1)
            heard = weights @ memory.audio_values[layer, : memory.rows]
            x = feed_forward(block, x + block.cross_attn.out(heard.view(memory.rows, 1, -1)))
            alignment += [weights[:, head, 0] for at, head in self.alignment_heads if at == layer]
        memory.position += 1
        return self.module.ln(x[:, 0]), torch.stack(alignment, dim=1)
