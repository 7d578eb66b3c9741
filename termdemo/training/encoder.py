"""Tune the causal audio encoder (LoRA) together with an audio-only classifier.

Labels alone are too few to repair what the causal mask breaks. So the encoder also learns to reproduce, from degraded
audio, the states that the untouched encoder gets from clean audio with the future in view.
"""

import copy
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import peft
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, dropout
from tqdm import tqdm

from termdemo.accelerate import accelerate
from termdemo.hardware import best_device, mixed_precision
from termdemo.scoring.causal_encoder import STEP_FRAMES, CausalEncoder, Past
from termdemo.training.frozen import accelerate_frozen
from termdemo.training.loop import Schedule, fit
from termdemo.training.prefetch import prefetched
from termdemo.training.settings import Settings
from termdemo.training.splices import ROW_STEPS, Row, Splicer

RANK = 32
VALIDATION_BATCHES = 12  # For each corpus.
TEACHER_WEIGHT = 1.0
LINEAR_LAYERS = r".*\.(query|key|value|out|mlp\.0|mlp\.2)"


def stacked(rows: Sequence[Row], field: str) -> Tensor:
    return torch.from_numpy(np.stack([getattr(row, field) for row in rows])).to(best_device())


def tune_encoder(
    encoder: CausalEncoder, head: Any, fitted: Splicer, validating: Sequence[Splicer], settings: Settings, work: Path
) -> dict[str, Tensor]:
    """Train `head` in place, and return the encoder's change as pairs of factors: `NAME.up @ NAME.down`."""
    student = copy.deepcopy(encoder).to(best_device())
    teacher: Any = accelerate(copy.deepcopy(student))
    torch.manual_seed(settings.seed)
    peft.inject_adapter_in_model(peft.LoraConfig(r=RANK, lora_alpha=RANK, target_modules=LINEAR_LAYERS), student)
    accelerate_frozen(student)
    head.to(best_device())
    positions = len(student.whisper.positional_embedding)

    def states(model: CausalEncoder, samples: Tensor, first_frame: int) -> Tensor:
        with mixed_precision():
            return model.states(samples, Past(first_frame), causal=model is student)[0].float()

    size, taught_rows = settings.batch_size, -(-settings.batch_size // 2)
    steps = max(1, round(settings.epochs * fitted.rows_per_epoch / size))
    checks = [list(prefetched(partial(some.rows, (1,), size), range(VALIDATION_BATCHES))) for some in validating]
    batches: Iterator[list[Row]] | None = None
    with torch.no_grad():
        sample = states(student, stacked(fitted.rows((2,), 16), "samples"), 0)
        spread = sample.std((0, 1)) + 0.1 * sample.std((0, 1)).mean()
        if not head.audio[0].mean.any():
            head.audio[0].measure(student.pool(sample)[0].flatten(0, 1))

    def loss_at(step: int) -> Tensor:
        nonlocal batches  # They start where the run does, which may be a resumed one.
        batches = batches or prefetched(partial(fitted.rows, (0, settings.seed), size), range(step, steps))
        rows = next(batches)
        first_frame = STEP_FRAMES * int(torch.randint(positions // STEP_FRAMES, ()))
        heard = states(student, stacked(rows, "samples"), first_frame)
        vectors = student.pool(heard)[0]
        mean = head.audio[0].mean
        logits = head(mean + dropout(vectors - mean, 0.2), None)
        weight, targets = stacked(rows, "weight"), 0.02 + 0.96 * stacked(rows, "terminal")
        loss = binary_cross_entropy_with_logits(logits, targets, weight, reduction="sum") / (10 * size)
        if first_frame + ROW_STEPS * STEP_FRAMES > positions:  # The teacher has never seen its positions wrap.
            return loss
        with torch.no_grad():
            taught = states(teacher, stacked(rows[:taught_rows], "clean"), first_frame)
        return loss + TEACHER_WEIGHT * ((heard[:taught_rows] - taught) / spread).square().mean()

    def area_under_curve(check: Sequence[list[Row]]) -> float:
        heard = [states(student, stacked(rows, "samples"), 35 * STEP_FRAMES * at) for at, rows in enumerate(check)]
        rows = [row for batch in check for row in batch]
        judged = stacked(rows, "judged")
        logits = head(student.pool(torch.cat(heard))[0][judged], None)
        return float(roc_auc_score(stacked(rows, "terminal")[judged].cpu(), logits.cpu()))

    def validate() -> float:
        areas = [area_under_curve(check) for check in checks]
        tqdm.write("AUC by corpus: " + ", ".join(f"{area:.3f}" for area in areas))
        return float(np.nanmean(areas))

    schedule = Schedule(steps, settings.learning_rate, max(1, -(-steps // 5)), settings.seed)
    fit(nn.ModuleList([student, head]), loss_at, validate, schedule, work / "encoder.pt")
    return {
        name.replace("lora_A.default.weight", "down").replace("lora_B.default.weight", "up"): weight.detach().cpu()
        for name, weight in student.whisper.named_parameters()
        if "lora_" in name
    }
