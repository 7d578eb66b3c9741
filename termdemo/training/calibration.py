"""Platt scaling, with the classes weighted alike."""

import numpy as np
from sklearn.linear_model import LogisticRegression

LEAST_SCALE = 0.05


def platt(logits: np.ndarray, terminal: np.ndarray) -> tuple[float, float]:
    """The scale and shift of the logit. If validation is too small to tell, the logits are left as they are."""
    if len(set(terminal.tolist())) < 2:
        return 1.0, 0.0
    line = LogisticRegression(class_weight="balanced").fit(logits[:, None], terminal)
    scale, shift = float(line.coef_[0, 0]), float(line.intercept_[0])
    return (scale, shift) if scale > LEAST_SCALE else (1.0, 0.0)
