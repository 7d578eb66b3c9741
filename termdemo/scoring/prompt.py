"""A dialogue as a chat model's tokens, and the published end-of-turn score on top of them."""

from bisect import bisect_left
from collections.abc import Sequence
from os.path import commonprefix
from typing import Any

import torch
from torch import Tensor

from termdemo.text import Message, normalise

END_OF_TURN = "<|im_end|>"
PLACEHOLDER = "\ue000"  # A private-use character, which no chat template holds.

Passages = Sequence[tuple[Sequence[Message], Sequence[int]]]  # Dialogues, each with the indices of its words to score.


def tokenise(tokenizer: Any, dialogue: Sequence[Message]) -> tuple[list[int], list[int]]:
    """The chat template's tokens up to the last word, and the index of each word's last token."""
    roles = [{"role": "user" if message.judged else "assistant", "content": PLACEHOLDER} for message in dialogue]
    framing = tokenizer.apply_chat_template(roles, tokenize=False).split(PLACEHOLDER)
    pieces, word_ends, length = [], [], 0
    for before, message in zip(framing, dialogue, strict=False):
        for index, word in enumerate(message.words):
            pieces.append((" " if index else before) + normalise(word))
            length += len(pieces[-1])
            word_ends.append(length)
    encoded = tokenizer("".join(pieces), add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    token_starts = [start for start, _ in encoded["offset_mapping"]]
    return encoded["input_ids"], [bisect_left(token_starts, end) - 1 for end in word_ends]


def opening_tokens(tokenizer: Any) -> list[int]:
    """What the template puts before every dialogue, whoever begins."""
    return list(commonprefix([tokenise(tokenizer, [Message(("a",), judged)])[0] for judged in (True, False)]))


def end_of_turn_logit(logits: Tensor, end_token: int) -> Tensor:
    """[n, vocabulary] to [n]: z = logit[end] - logsumexp(other logits), by way of one fused softmax."""
    log_p = logits.log_softmax(-1, dtype=torch.float32)[..., end_token].clamp(max=-1e-7)
    return log_p - (-log_p.expm1()).log()
