"""The paper's kind of text encoder (FlauBERT, BERT): the first token's vector, from one pass for each word."""

from typing import Any

import torch
from torch import Tensor

from termdemo.hardware import best_device, mixed_precision
from termdemo.scoring.prompt import Passages
from termdemo.text import normalise

MOST_WORDS = 48
MOST_TOKENS = 128
BATCH_SIZE = 32


class MaskedEncoder:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer, self.width = model.to(best_device()), tokenizer, model.config.hidden_size
        tokenizer.truncation_side = "left"

    @torch.inference_mode()
    def encode(self, passages: Passages) -> Tensor:
        """[wanted word, width]. These models have no turn marks, so the dialogue is one running text."""
        texts = []
        for dialogue, wanted in passages:
            words = [normalise(word) for message in dialogue for word in message.words]
            texts += [" ".join(words[max(0, word + 1 - MOST_WORDS) : word + 1]) for word in wanted]
        vectors = torch.empty(len(texts), self.width, device=best_device())
        for at in range(0, len(texts), BATCH_SIZE):
            batch = self.tokenizer(
                texts[at : at + BATCH_SIZE], padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt"
            )
            with mixed_precision():
                vectors[at : at + BATCH_SIZE] = self.model(**batch.to(best_device())).last_hidden_state[:, 0]
        return vectors
