"""A chat model as a text encoder: one causal pass gives a vector after every word."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn
from transformers import DynamicCache

from termdemo.accelerate import FastLinear, accelerate
from termdemo.hardware import best_device, on_gpu
from termdemo.scoring.prompt import END_OF_TURN, Passages, end_of_turn_logit, opening_tokens, tokenise

MOST_TOKENS = 512
LEAST_CONTEXT_TOKENS = 128
CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 640, 16_384
HEAD_ROWS = 128


@dataclass(frozen=True)
class Window:
    tokens: list[int]
    opened: bool  # The template's opening comes before the tokens.
    wanted: list[int]
    rows: list[int]  # Of the output.


class LanguageModelEncoder:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.tokenizer, self.width = tokenizer, model.config.hidden_size
        self.end_token = tokenizer.get_vocab().get(END_OF_TURN)
        self.opening = opening_tokens(tokenizer)
        cache: Any = DynamicCache()
        with torch.inference_mode():  # While all is in fp32: every later token attends to these.
            model.base_model(torch.tensor([self.opening]), cache=cache)
        self.opening_cache = [(layer.keys.to(best_device()), layer.values.to(best_device())) for layer in cache.layers]
        # The head and these layers stay in fp32. In bf16 they would move some scores by 0.03.
        self.head = model.get_output_embeddings().requires_grad_(False).to(best_device())
        last = model.config.num_hidden_layers - 1
        self.body = accelerate(model.base_model, exact=rf"\.(0|1|2|{last - 1}|{last})\.|[qkv]_proj")
        for layer in self.body.modules():
            if isinstance(layer, FastLinear):  # Rotations and attention stay in fp32, and need one type.
                layer.register_forward_hook(lambda _layer, _inputs, output: output.float())

    def windows(self, passages: Passages) -> Iterator[Window]:
        """Long text is cut from its end, so that the last word has the published 512 tokens before it."""
        first_row = 0
        for dialogue, wanted in passages:
            tokens, word_ends = tokenise(self.tokenizer, dialogue)
            left = sorted((word_ends[word], row) for row, word in enumerate(wanted, start=first_row))
            first_row += len(wanted)
            while left:
                end = left[-1][0] + 1
                start = max(0, end - MOST_TOKENS)
                taken = [pair for pair in left if not start or pair[0] >= start + LEAST_CONTEXT_TOKENS]
                del left[-len(taken) :]
                opened = not start and tokens[: len(self.opening)] == self.opening
                start = len(self.opening) if opened else start
                yield Window(tokens[start:end], opened, [at - start for at, _ in taken], [row for _, row in taken])

    def run(self, batch: list[Window]) -> Tensor:
        # Padding comes last, where a causal model does not look.
        tokens = nn.utils.rnn.pad_sequence([torch.tensor(window.tokens) for window in batch], batch_first=True)
        cache = DynamicCache()
        for layer, pair in enumerate(self.opening_cache if batch[0].opened else ()):
            keys, values = (both.expand(len(batch), -1, -1, -1) for both in pair)
            cache.update(keys, values, layer)
        return self.body(tokens.to(best_device()), cache=cache).last_hidden_state

    @torch.inference_mode()
    def encode(self, passages: Passages) -> Tensor:
        """[wanted word, width], in the order asked for."""
        vectors = torch.empty(sum(len(wanted) for _, wanted in passages), self.width, device=best_device())
        ordered = sorted(self.windows(passages), key=lambda window: (window.opened, -len(window.tokens)))
        for _, alike in groupby(ordered, key=lambda window: window.opened):
            left = list(alike)
            while left:
                size = max(1, (GPU_BATCH_TOKENS if on_gpu() else CPU_BATCH_TOKENS) // len(left[0].tokens))
                batch, left = left[:size], left[size:]
                for window, states in zip(batch, self.run(batch), strict=True):
                    vectors[window.rows] = states[window.wanted]
        return vectors

    def end_of_turn(self, vectors: Tensor) -> Tensor:
        """[word, width] to the published logit [word]."""
        assert self.end_token is not None
        return torch.cat([end_of_turn_logit(self.head(rows), self.end_token) for rows in vectors.split(HEAD_ROWS)])
