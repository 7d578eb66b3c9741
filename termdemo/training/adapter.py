"""Fit the end-of-turn LoRA adapter, with the published score and loss."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import peft
import torch
from safetensors.torch import save_file
from sklearn.metrics import average_precision_score
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pad_sequence

from termdemo.errors import InputError
from termdemo.hardware import best_device, compute_dtype, mixed_precision, on_gpu
from termdemo.scoring.config import ADAPTER_FILE, CHAT_MODEL
from termdemo.scoring.encoders import load_pretrained
from termdemo.scoring.prompt import END_OF_TURN, end_of_turn_logit, opening_tokens, tokenise
from termdemo.training.corpus import Corpus
from termdemo.training.frozen import accelerate_frozen
from termdemo.training.loop import Schedule, fit
from termdemo.training.passages import Label, Passage, draw_passages
from termdemo.training.settings import Settings

ROW_TOKENS = 288
VALIDATION_BATCHES = 5  # For each corpus.
HEADLESS_SHARE = 0.15  # Of long passages; long input loses the template's opening when it is cut on the left.


@dataclass
class Row:
    """Several passages in one sequence. They share the template's opening (owner 0) and do not see each other."""

    tokens: list[int]
    positions: list[int]
    owners: list[int]  # Negative for a passage that does not see the opening either.
    labels: list[tuple[int, Label]] = field(default_factory=list)


def pack(passages: Sequence[Passage], tokenizer: Any, rng: random.Random, most_labels: int | None = None) -> list[Row]:
    opening = opening_tokens(tokenizer)
    room = ROW_TOKENS - len(opening)
    rows: list[Row] = []
    for owner, passage in enumerate(passages, start=1):
        tokens, word_ends = tokenise(tokenizer, passage.dialogue)
        first = max(len(opening), len(tokens) - room)
        body = tokens[first:]
        fitting = (
            row
            for row in rows[-20:]
            if len(row.tokens) + len(body) <= ROW_TOKENS and len(row.labels) < (most_labels or ROW_TOKENS)
        )
        if (row := next(fitting, None)) is None:
            rows.append(row := Row(list(opening), list(range(len(opening))), [0] * len(opening)))
        shift = len(row.tokens) - first
        row.labels += [(word_ends[x.word] + shift, x) for x in passage.labels if word_ends[x.word] >= first]
        headless = first > len(opening) or (len(body) > 100 and rng.random() < HEADLESS_SHARE)
        row.tokens += body
        row.positions += range(len(opening), len(opening) + len(body))
        row.owners += [-owner if headless else owner] * len(body)
    return [row for row in rows if row.labels]


def batch_logits(model: Any, rows: Sequence[Row], end_token: int) -> Tensor:
    """[labels]: one pass of a transformers model scores every labelled word."""
    tokens, positions, owners = (
        pad_sequence([torch.tensor(getattr(row, name)) for row in rows], batch_first=True).to(model.device)
        for name in ("tokens", "positions", "owners")
    )
    asking, asked = owners[:, :, None], owners[:, None]
    sees = ((asking == asked) | ((asking > 0) & (asked == 0))).tril()  # Padding comes last, so nothing else sees it.
    mask = torch.where(sees, 0.0, -torch.inf).to(model.dtype)
    labelled = [number * tokens.shape[1] + index for number, row in enumerate(rows) for index, _ in row.labels]
    with mixed_precision():
        output = model.base_model(tokens, position_ids=positions, attention_mask=mask[:, None], use_cache=False)
        logits = model.get_output_embeddings()(output.last_hidden_state.flatten(0, 1)[labelled])
    return end_of_turn_logit(logits, end_token)


def fit_adapter(
    fitted: Sequence[Corpus], validating: Sequence[Corpus], settings: Settings, start: Path | None, work: Path
) -> tuple[peft.PeftModel, np.ndarray, np.ndarray]:
    """The adapter with the best mean PR-AUC over the corpora, and its validation logits and labels."""
    tokenizer = load_pretrained("AutoTokenizer", settings.text_encoder)
    if not tokenizer.chat_template or END_OF_TURN not in tokenizer.get_vocab():
        raise InputError(
            f"{settings.text_encoder} is not a chat model with {END_OF_TURN}. Use one such as {CHAT_MODEL}."
        )
    end_token = tokenizer.convert_tokens_to_ids(END_OF_TURN)
    # On a processor, plain matrix products differentiate faster than the fused attention kernel.
    kernel = "sdpa" if on_gpu() else "eager"
    base = load_pretrained(
        "AutoModelForCausalLM", settings.text_encoder, dtype=compute_dtype(), attn_implementation=kernel
    )
    base.to(best_device())
    torch.manual_seed(settings.seed)
    layers = base.config.num_hidden_layers
    lora = peft.LoraConfig(
        r=16,
        lora_alpha=32,
        lora_dropout=settings.lora_dropout,
        target_modules=list(settings.lora_modules),
        layers_to_transform=list(range(layers - round(settings.lora_depth * layers), layers)),
        task_type="CAUSAL_LM",
    )
    model: Any = (
        peft.PeftModel.from_pretrained(base, start, is_trainable=True) if start else peft.get_peft_model(base, lora)
    )
    model.peft_config["default"].base_model_name_or_path = settings.text_encoder
    accelerate_frozen(model)

    rng = random.Random(settings.seed)
    passages = [p for c in fitted for p in draw_passages(c, c.passes * settings.epochs, rng, settings.truncate)]
    rng.shuffle(passages)
    # The published batch is counted in examples; ours in rows.
    rows = pack(passages, tokenizer, rng, most_labels=8 if settings.truncate else None)
    rows_per_step = max(1, settings.batch_size // 8) if settings.truncate else settings.batch_size
    rng = random.Random(settings.seed)  # So that runs of any length validate on the same rows.
    checks = [pack(draw_passages(c, 1, rng, settings.truncate), tokenizer, rng) for c in validating]

    def loss_at(step: int) -> Tensor:
        batch = rows[step * rows_per_step : (step + 1) * rows_per_step]
        logits = batch_logits(base, batch, end_token)
        targets, weights = logits.new_tensor([(x.terminal, x.weight) for row in batch for _, x in row.labels]).T
        return binary_cross_entropy_with_logits(logits, targets, weights)

    def predict(some_rows: Sequence[Row]) -> tuple[np.ndarray, np.ndarray]:
        some_rows = some_rows[: VALIDATION_BATCHES * rows_per_step]
        batches = (some_rows[at : at + rows_per_step] for at in range(0, len(some_rows), rows_per_step))
        logits = torch.cat([batch_logits(base, batch, end_token) for batch in batches]).cpu().numpy()
        truth, given = np.array([(x.terminal, x.given) for row in some_rows for _, x in row.labels]).T
        kept = given if len(set(truth[given])) == 2 else np.ones_like(given)
        return logits[kept], truth[kept]

    def validate() -> float:  # Not the loss: choosing by that collapses to the prior.
        return float(np.mean([average_precision_score(*predict(check)[::-1]) for check in checks if check]))

    steps = -(-len(rows) // rows_per_step)
    schedule = Schedule(steps, settings.learning_rate, max(1, -(-steps // 4)), settings.seed)
    fit(model, loss_at, validate, schedule, work / "adapter.pt")
    with torch.no_grad():
        logits, truth = zip(*(predict(check) for check in checks if check), strict=True)
    return model, np.concatenate(logits), np.concatenate(truth)


def save_adapter(model: Any, folder: Path) -> None:
    """In peft's layout, at half the size."""
    weights = peft.get_peft_model_state_dict(model, save_embedding_layers=False)
    save_file({name: weight.half().cpu() for name, weight in weights.items()}, folder / ADAPTER_FILE)
    model.peft_config["default"].save_pretrained(str(folder))
