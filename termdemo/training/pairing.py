"""Examples for fusion, made so that it trusts neither the voice nor the words too much.

Tuned encoders are nearly always right on the data that they were tuned on, and there is far more text than speech.
"""

import torch
from torch import Tensor

from termdemo.training.heads import Examples

WRITTEN_PER_HEARD = 1.0
AUDIO_SWAP_SHARE = 0.25
TEXT_SWAP_SHARE = 0.1
WORDLESS_SHARE = 0.08


def pair_up(heard: Examples, written: Examples | None, seed: int) -> Examples:
    """Lend each written example the voice of a pause with its label; then swap some vectors at random, and drop some
    words, as for a language that cannot be read."""
    assert heard.audio is not None and heard.text is not None
    generator = torch.Generator().manual_seed(seed)

    def some(share: float, count: int) -> Tensor:
        return torch.rand(count, generator=generator) < share

    def draw(pool: Tensor, count: Tensor | int) -> Tensor:
        return pool[torch.randint(len(pool), (int(count),), generator=generator)]

    voices = heard.audio[heard.judged]
    parts = [heard]
    if written:
        chances = written.weight * torch.where(written.judged, 1.0, 0.3)
        for label in (0, 1):
            if (of_label := chances * (written.terminal == label)).any():
                count = max(1, int(WRITTEN_PER_HEARD * len(heard) / 2))
                chosen = written[torch.multinomial(of_label, count, replacement=True, generator=generator)]
                audio = draw(voices[heard.terminal[heard.judged] == label], count)
                parts.append(Examples(audio, chosen.text, chosen.terminal, torch.ones(count), torch.ones(count).bool()))
    paired = Examples.joined(parts)
    assert paired.audio is not None and paired.text is not None
    audio, text = paired.audio, paired.text
    swapped = some(AUDIO_SWAP_SHARE, len(paired)) & paired.judged
    audio[swapped] = draw(voices, swapped.sum())
    # In mid-phrase the last word may be an earlier sentence's, so there the voice must decide.
    swapped = ~swapped & some(TEXT_SWAP_SHARE, len(paired))
    text[swapped] = draw(text[paired.judged], swapped.sum())
    text[some(WORDLESS_SHARE, len(paired))] = torch.nan
    return paired
