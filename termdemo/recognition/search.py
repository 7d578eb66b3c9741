"""Greedy search over a batch of windows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from whisper.tokenizer import Tokenizer

from termdemo.recognition.decoder import MOST_POSITIONS, Decoder
from termdemo.recognition.memory import Memory

TOKENS_PER_SECOND, SPARE_TOKENS = 30, 10  # More than anyone says, even in scripts that take several tokens a letter.
LOOP_TOKENS, LOOP_REPEATS = 20, 3  # People repeat themselves too, but not this often and for this long.


@dataclass
class Hypothesis:
    most_tokens: int
    tokens: list[int] = field(default_factory=list)
    log_ps: list[float] = field(default_factory=list)
    attention: list[Tensor] = field(default_factory=list)  # [frame] as each token was chosen, and then the end.

    def extend(self, token: int, log_p: float, attention: Tensor, end: int) -> bool:
        """Whether there is more to come."""
        self.attention.append(attention)
        self.log_ps.append(log_p)
        if token == end or len(self.tokens) == self.most_tokens:
            return False
        self.tokens.append(token)
        if surplus := looping_tokens(self.tokens):
            del self.tokens[-surplus:]
            del self.attention[len(self.tokens) + 1 :], self.log_ps[len(self.tokens) + 1 :]
        return not surplus


def looping_tokens(tokens: Sequence[int]) -> int:
    """If `tokens` end in a loop, the length of all its rounds but the first."""
    for period in range(1, len(tokens) // LOOP_REPEATS + 1):
        surplus = period * (max(LOOP_REPEATS, -(-LOOP_TOKENS // period)) - 1)
        if tokens[-1] == tokens[-1 - period] and tokens[-surplus:] == tokens[-surplus - period : -period]:
            return surplus
    return 0


def search(decoder: Decoder, memory: Memory, tokenizer: Tokenizer, seconds: Sequence[float]) -> list[Hypothesis]:
    """Goes on from a `memory` that has been given the start token. `seconds`: the length of each window."""
    _, *prompt, last = tokenizer.sot_sequence_including_notimestamps
    for token in prompt:
        decoder.step(memory, [token] * memory.rows)
    room = MOST_POSITIONS - memory.position - 1
    hypotheses = [Hypothesis(min(room, SPARE_TOKENS + int(TOKENS_PER_SECOND * length))) for length in seconds]
    end = tokenizer.eot
    banned = torch.tensor(tokenizer.non_speech_tokens, device=memory.text.device)
    banned_now = torch.cat([banned, banned.new_tensor([end, *tokenizer.encode(" ")])])
    active = list(hypotheses)
    while active:
        state, attention = decoder.step(memory, [each.tokens[-1] if each.tokens else last for each in active])
        logits = decoder.vocabulary(state)[:, : end + 1].float().index_fill_(1, banned_now, -torch.inf)
        log_ps, tokens = (column.tolist() for column in logits.log_softmax(1).max(1))
        for row in reversed(range(len(active))):
            if not active[row].extend(tokens[row], log_ps[row], attention[row], end):
                active = [active[kept] for kept in memory.drop(row)]
        banned_now = banned
    return hypotheses
