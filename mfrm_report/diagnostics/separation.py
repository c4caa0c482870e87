"""How far apart each facet's elements are, against their errors."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ..ratings.result import MfrmFit

_COLUMNS = [
    *("Facet", "Elements", "Mean", "ObservedSD", "RMSE", "TrueSD", "Separation", "Strata", "Reliability"),
    *("PopulationTrueSD", "PopulationSeparation", "PopulationStrata", "PopulationReliability"),
    *("ChiSquare", "df", "p", "CentredChiSquare", "CentredP", "Reason"),
]


def separation_table(fit: MfrmFit, elements: pd.DataFrame) -> pd.DataFrame:
    """One row for the persons and one for each facet, over the elements that are not extreme."""
    usable = elements[~elements["Extreme"] & elements["Measure"].notna()]
    rows = [_row(fit, column, usable[usable["Facet"] == column]) for column in (fit.person, *fit.facets)]
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"df": "Int64"})


def _row(fit: MfrmFit, column: str, elements: pd.DataFrame) -> dict[str, object]:
    measure, error = elements["Measure"].to_numpy(), elements["SE"].fillna(elements["ModelSE"]).to_numpy()
    count = len(measure)
    row: dict[str, object] = {"Facet": column, "Elements": count, "Reason": ""}
    if column in fit.dummy_facets or count < 2:
        return row | {"Reason": "Held at zero" if count > 1 else "Fewer than two elements"}
    if not (error > 1e-6).all():
        return row | {"Reason": "Standard errors are unavailable"}
    mean_square = np.mean(error**2)
    row |= {"Mean": measure.mean(), "ObservedSD": measure.std(ddof=1), "RMSE": np.sqrt(mean_square)}
    shrunk = fit.method == "MML" and column == fit.person
    for form, ddof in (("", 1), ("Population", 0)):
        # Posterior means are already shrunk, so their variance is all true variance.
        true_variance = max(measure.var(ddof=ddof) - (0.0 if shrunk else mean_square), 0.0)
        separation = np.sqrt(true_variance / mean_square)
        row |= {
            f"{form}TrueSD": np.sqrt(true_variance),
            f"{form}Separation": separation,
            f"{form}Strata": (4 * separation + 1) / 3,
            f"{form}Reliability": separation**2 / (1 + separation**2),
        }
    if shrunk:
        return row | {"Reason": "EAP reliability; posterior means have no chi-square test"}
    chi_square = np.sum(((measure - np.average(measure, weights=error**-2)) / error) ** 2)
    # MML's SEs are those of deviations from the facet's mean, which lack 1/n of an element's variance.
    centred = (
        fit.method == "MML"
        and fit.specification.levels.group[fit.ratings.span(fit.facets.index(column))].min() >= 0
    )
    corrected = chi_square * (count - centred) / count
    tests = {"ChiSquare": chi_square, "p": chdtrc(count - 1, chi_square), "df": count - 1}
    return row | tests | {"CentredChiSquare": corrected, "CentredP": chdtrc(count - 1, corrected)}
