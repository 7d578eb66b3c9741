"""The paper's linear mixed model, `accuracy ~ model * (test + train) + (1 | show / sample)`, and its comparisons.

Every sample meets every model, test input and training input. The REML fit then falls into two independent parts:
differences within a sample give the fixed effects, and the samples' means give the two random ones. Fitting the parts
takes under a second, where one design matrix with a column for each sample takes minutes and gigabytes.
"""

import warnings
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from statsmodels.stats.multitest import multipletests

FIXED = "accuracy ~ model * (test + train)"
FACTORS = ["model", "test", "train"]


@dataclass(frozen=True)
class Term:
    name: str
    chi_squared: float
    degrees_of_freedom: int
    p: float


@dataclass(frozen=True)
class Comparison:
    """The first's marginal mean accuracy minus the second's. `p` is corrected over all pairs of the same factor."""

    factor: str
    within: str | None  # A model, if inputs are compared.
    first: str
    second: str
    difference: float
    standard_error: float
    p: float


@dataclass(frozen=True)
class MixedModel:
    formula: str
    variances: dict[str, float]
    terms: list[Term]
    comparisons: list[Comparison]


def fit_mixed_model(table: pd.DataFrame) -> MixedModel:
    """`table` has a row for each sample in each cell, with the columns show, sample, accuracy and FACTORS."""
    means = table.groupby("sample").agg(show=("show", "first"), accuracy=("accuracy", "mean"))
    centred = table.assign(accuracy=table.accuracy - table["sample"].map(means.accuracy))
    within = smf.ols("accuracy ~ C(model, Sum) * (C(test, Sum) + C(train, Sum))", centred).fit()
    # Centring took a degree of freedom from each sample, of which OLS knows only the intercept's.
    residual = max(within.ssr / (within.df_resid - len(means) + 1), 1e-12)
    covariance = within.normalized_cov_params.to_numpy() * residual
    with warnings.catch_warnings(action="ignore"):  # Shows that do not differ are an answer, not a failure.
        between = smf.mixedlm("accuracy ~ 1", means, groups=means.show).fit(method="powell")
    show = float(between.cov_re.iloc[0, 0])
    sample = max(0.0, between.scale - residual * len(means) / len(table))

    def wald(name: str, columns: pd.Index) -> Term:
        contrasts = np.eye(len(covariance))[columns]
        test = within.wald_test(contrasts, cov_p=covariance, use_f=False, scalar=True)
        return Term(name, float(test.statistic), len(contrasts), float(test.pvalue))

    design = pd.DataFrame(within.model.exog, index=pd.MultiIndex.from_frame(table[FACTORS]))

    def compare(factor: str) -> list[Comparison]:
        pairs, contrasts = [], []
        for model, rows in [(None, design)] if factor == "model" else design.groupby("model", sort=False):
            margins = rows.groupby(factor, sort=False).mean()
            for first, second in combinations(margins.index, 2):
                pairs.append((model, first, second))
                contrasts.append(margins.loc[first] - margins.loc[second])
        tests = within.t_test(np.array(contrasts), cov_p=covariance, use_t=False)
        corrected = multipletests(np.atleast_1d(tests.pvalue), method="bonferroni")[1]
        values = np.column_stack([tests.effect, tests.sd.ravel(), corrected]).tolist()
        return [Comparison(factor, *pair, *value) for pair, value in zip(pairs, values, strict=True)]

    names = pd.Series(within.model.exog_names[1:]).str.replace(r"C\(|, Sum\)\[.*?\]", "", regex=True)
    return MixedModel(
        f"{FIXED} + (1 | show / sample)",
        {"show": show, "sample": float(sample), "residual": float(residual)},
        [wald(name, columns.index + 1) for name, columns in names.groupby(names, sort=False)],
        [comparison for factor in FACTORS for comparison in compare(factor)],
    )
