"""The one optimisation loop: seeded, resumable, and keeping the weights that validate best."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from tqdm import tqdm

WARM_UP_SHARE = 0.04


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    validate_every: int
    seed: int = 0
    patience: int | None = None  # Validations without a gain before stopping; with it, the rate stays constant.

    def rate(self, step: int) -> float:
        if self.patience:
            return self.learning_rate
        warmth = min(1.0, (step + 1) / (WARM_UP_SHARE * self.steps))
        return self.learning_rate * warmth * (1 + math.cos(math.pi * step / self.steps)) / 2


def fit(
    module: nn.Module,
    loss_at: Callable[[int], Tensor],
    validate: Callable[[], float],
    schedule: Schedule,
    state_file: Path | None = None,
) -> float:
    """Train the module's trainable parameters, leave the best in it, and return their score (higher is better).

    `loss_at` must depend on the step alone: that is what makes a resumed run equal an unbroken one.
    Progress is shown, and saved at each validation, if there is a `state_file`.
    """
    trainable = {name: parameter for name, parameter in module.named_parameters() if parameter.requires_grad}
    optimiser = torch.optim.AdamW(trainable.values(), betas=(0.9, 0.98), weight_decay=0.01, fused=True)

    def weights() -> dict[str, Tensor]:
        return {name: parameter.detach().clone() for name, parameter in trainable.items()}

    state: dict = {"step": 0, "score": -math.inf, "best": weights(), "stale": 0}
    if state_file and state_file.exists():
        state = torch.load(state_file, weights_only=True)
        module.load_state_dict(state["weights"], strict=False)
        optimiser.load_state_dict(state["optimiser"])

    losses = []
    steps = range(state["step"], schedule.steps)
    for step in tqdm(steps, "training", schedule.steps, initial=steps.start, disable=not state_file, mininterval=5):
        if state["stale"] == schedule.patience:
            break
        for generator in (torch.default_generator, *torch.cuda.default_generators):
            generator.manual_seed(schedule.seed * 1_000_003 + step)
        module.train()
        optimiser.param_groups[0]["lr"] = schedule.rate(step)
        loss = loss_at(step)
        loss.backward()
        nn.utils.clip_grad_norm_(trainable.values(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if (step + 1) % schedule.validate_every and step + 1 < schedule.steps:
            continue
        module.eval()
        with torch.no_grad():
            score = validate()
        state.update(step=step + 1, stale=state["stale"] + 1)
        if score > state["score"]:
            state.update(score=score, best=weights(), stale=0)
        if state_file:
            tqdm.write(f"step {step + 1}: loss {sum(losses) / len(losses):.4f}, validation {score:.4f}")
            losses.clear()
            partial = state_file.with_suffix(".partial")
            torch.save({**state, "weights": weights(), "optimiser": optimiser.state_dict()}, partial)
            partial.replace(state_file)
    module.load_state_dict(state["best"], strict=False)
    module.eval()
    return state["score"]
