"""Whisper's decoder, one token at a time for a batch of windows. All that changes is in the caller's `Memory`."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn

from termdemo.accelerate import FastLinear
from termdemo.hardware import best_device, compute_dtype
from termdemo.recognition.encoder import Encoded
from termdemo.recognition.memory import Memory
from termdemo.whisper_weights import load_decoder, read_alignment_heads

MOST_POSITIONS = 228  # The prompt and half of Whisper's context, as in openai-whisper.


class Layer:
    """One of openai-whisper's blocks, rearranged for single tokens."""

    def __init__(self, block: Any) -> None:
        text, audio, self.heads = block.attn, block.cross_attn, block.attn.n_head
        self.text_norm, self.audio_norm, self.last_norm = block.attn_ln, block.cross_attn_ln, block.mlp_ln
        self.project = FastLinear(
            torch.cat([text.query.weight, text.key.weight, text.value.weight]),
            torch.cat([text.query.bias, torch.zeros_like(text.query.bias), text.value.bias]),
        )
        self.text_out = FastLinear(text.out.weight, text.out.bias)
        self.query = FastLinear(audio.query.weight, audio.query.bias)
        keys, values = (part.weight.unflatten(0, (self.heads, -1)) for part in (audio.key, audio.value))
        self.to_states = (keys * keys.shape[1] ** -0.5).to(compute_dtype())
        self.from_states = values.mT.contiguous().to(compute_dtype())
        # Attention weights sum to one, so the values' bias passes straight through.
        self.audio_out = FastLinear(audio.out.weight, audio.out(audio.value.bias))
        self.widen, self.narrow = (FastLinear(part.weight, part.bias) for part in (block.mlp[0], block.mlp[2]))

    def step(self, x: Tensor, memory: Memory, index: int) -> tuple[Tensor, Sequence[Tensor]]:
        x = x + self.text_out(memory.attend_to_text(index, self.project(self.text_norm(x))))
        queries = self.query(self.audio_norm(x)).unflatten(1, (self.heads, -1)).transpose(0, 1) @ self.to_states
        means, weights = memory.audio.attend(queries.transpose(0, 1).contiguous())
        x = x + self.audio_out((means.transpose(0, 1) @ self.from_states).transpose(0, 1).flatten(1))
        return x + self.narrow(nn.functional.gelu(self.widen(self.last_norm(x)))), weights


class Decoder:
    def __init__(self, source: str) -> None:
        module = load_decoder(source).to(best_device())
        self.tokens, self.positions = module.token_embedding.weight, module.positional_embedding
        self.layers = [Layer(block) for block in module.blocks]
        self.norm, self.vocabulary = module.ln, FastLinear(self.tokens)
        aligning = read_alignment_heads(source)
        self.alignment_layers = sorted({layer for layer, _ in aligning})
        chosen = [pair in aligning for pair in product(self.alignment_layers, range(self.layers[0].heads))]
        self.alignment_shares = torch.tensor(chosen, device=best_device()) / len(aligning)

    def remember(self, windows: Sequence[Encoded]) -> Memory:
        return Memory(windows, len(self.layers), self.layers[0].heads, MOST_POSITIONS)

    def step(self, memory: Memory, tokens: list[int]) -> tuple[Tensor, list[Tensor]]:
        """A token for each row, to the last states [row, width] and where each row's alignment heads look, [frame]."""
        x = self.tokens[tokens] + self.positions[memory.position]
        looks = []
        for index, layer in enumerate(self.layers):
            x, weights = layer.step(x, memory, index)
            if index in self.alignment_layers:
                looks.append(weights)
        memory.position += 1
        return self.norm(x), [self.alignment_shares @ torch.cat(row).float() for row in zip(*looks, strict=True)]
