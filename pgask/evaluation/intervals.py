"""Shares and means, written with their 95% intervals."""

import math
from collections.abc import Iterable

import numpy as np

_Z = 1.959964
_RESAMPLES = 1000


def share(outcomes: Iterable[bool]) -> str:
    """With Wilson's interval, which holds for few questions and near 0 or 100%."""
    values = list(outcomes)
    if not values:
        return ""
    hits, total = sum(values), len(values)
    middle = (hits + _Z**2 / 2) / (total + _Z**2)
    half = _Z * math.sqrt(hits * (total - hits) / total + _Z**2 / 4) / (total + _Z**2)
    return f"{hits / total:.1%} ({100 * abs(middle - half):.1f}–{100 * (middle + half):.1f}) {hits}/{total}"


def mean(measures: Iterable[float]) -> str:
    """With a bootstrap interval, since times and counts are skewed. It is seeded, so a report can be repeated."""
    values = np.fromiter(measures, float)
    if not values.size:
        return ""
    decimals = 0 if values.mean() >= 100 else 1 if values.mean() >= 10 else 2
    if values.min() == values.max():
        return f"{values[0]:.{decimals}f}"
    generator = np.random.default_rng(0)
    low, high = np.percentile([generator.choice(values, values.size).mean() for _ in range(_RESAMPLES)], [2.5, 97.5])
    return f"{values.mean():.{decimals}f} ({low:.{decimals}f}–{high:.{decimals}f})"
