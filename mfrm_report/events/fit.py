"""Fitting relational and durational event models."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ..core.errors import DesignError, InputError
from ..core.notes import PERSON, Note, counted, named
from ..core.progress import progress_bar
from ..core.results import analysis
from .bias import coefficient_bias
from .covariates import prepare_covariates
from .estimation import Estimate, maximize
from .formula import Formula, parse_formula
from .history import History
from .likelihood import Likelihood
from .log import EventLog, new_log
from .results import EventFit, Intensity, belongs_to

# An effect with a larger standard error than this is not determined by the events.
_VAGUE = 100.0


@analysis
def rem(
    events: pd.DataFrame | np.ndarray,
    formula: str,
    *,
    directed: bool,
    actors: Iterable[object] | int | None = None,
    start: Any = None,
    end: Any = None,
    covariates: Mapping[str, Any] | None = None,
) -> EventFit:
    """Fit a relational event model: the rate at which each pair has an event, given the past.

    Parameters
    ----------
    events : DataFrame or matrix
        With time, sender and receiver, as from `read_events`, in any order of rows.
    formula : str
        Terms joined by +, such as ``"degrees + inertia(transformation='log', window='2h')"``.
    directed : bool
        Whether A to B differs from B to A.
    actors : list or int, optional
        Everyone at risk; a number n means 1 to n. The default is those in the events.
    start, end : number or date-time, optional
        The period (start, end] to fit. The defaults are the times of the first and last events.
        Events up to `start` are history only, and those after `end` are left out.
    covariates : dict, optional
        By name: a Series by actor, a square DataFrame by pair, a dict of those by the time from which
        they hold, or a table with actor (or sender and receiver), value and perhaps time.

    Returns
    -------
    EventFit
    """
    return _fit(new_log(events, directed, False, True, actors), {"events": formula}, start, end, covariates)


@analysis
def dem(
    events: pd.DataFrame | np.ndarray,
    formula_0_1: str | None = None,
    formula_1_0: str | None = None,
    *,
    directed: bool,
    simultaneous_interactions: bool = True,
    actors: Iterable[object] | int | None = None,
    start: Any = None,
    end: Any = None,
    covariates: Mapping[str, Any] | None = None,
) -> EventFit:
    """Fit a durational event model: the rates at which interactions start, and at which they end.

    Parameters
    ----------
    events : DataFrame or matrix
        With time, sender, receiver and type (1 start, 0 end), or with start, end, sender and receiver.
    formula_0_1, formula_1_0 : str, optional
        The terms for starts and for ends. One that is left out has an intercept alone.
    directed : bool
    simultaneous_interactions : bool
        Whether an actor can be in several interactions at once. If not, only two free actors can start one.
    actors, start, end, covariates
        As in `rem`.

    Returns
    -------
    EventFit
        With the parts `starts` and `ends`.
    """
    log = new_log(events, directed, True, simultaneous_interactions, actors)
    return _fit(log, {"starts": formula_0_1, "ends": formula_1_0}, start, end, covariates)


def _fit(log: EventLog, texts: Mapping[str, str | None], start: Any, end: Any, given: Any) -> EventFit:
    setting, clock, notes = log.setting, log.setting.clock, list(log.notes)
    formulas = {part: parse_formula(text, setting, part) for part, text in texts.items()}
    start = float(log.time[0]) if start is None else clock.moment(start, "start")
    end = float(log.time[-1]) if end is None else clock.moment(end, "end")
    period = f"from {clock.text(start)} to {clock.text(end)}"
    if not start < end:
        raise InputError(f"The period {period} has no length. A model needs events at different times.")
    if late := int((log.time > end).sum()):
        notes.append(Note("after_end", "info", f"Left out as after the end: {counted(late, 'event')}."))
        log = log.head(len(log.time) - late)
    covariates = prepare_covariates(given, [t for f in formulas.values() for t in f.terms], setting, start)
    parts = {}
    for part, formula in formulas.items():
        own = belongs_to(part, log) & (log.time > start)
        if not own.any():
            raise DesignError(f"There are no {part} to fit in the period {period}. Check start and end.")
        history = History(log, formula.terms, part, covariates)
        with progress_bar(f"Fitting {part}", setting.n**2, "pair") as bar:
            edges = formula.edges(start, end)
            likelihood = Likelihood(history, log.dyad[own], log.time[own], edges, formula.degrees, bar)
            estimate = maximize(likelihood, part)
        bias = np.zeros(len(formula.terms))
        if formula.degrees and part != "ends":
            bias = coefficient_bias(likelihood, estimate, log.dyad[own], log.time[own])
        parts[part] = Intensity(
            texts[part] or "intercept()",
            _coefficients(formula, likelihood, estimate),
            _actor_effects(likelihood, estimate),
            _baseline(likelihood, estimate),
            float(estimate.log_likelihood),
            estimate.converged,
            edges,
            tuple(bias[list(formula.shown)].tolist()),
        )
        notes += _notes(part, parts[part], formula, likelihood, estimate)
    flags = bool(setting.directed), bool(setting.simultaneous)
    return EventFit(parts, log.table, setting.actors, *flags, start, end, covariates, notes=tuple(notes))


def _coefficients(formula: Formula, likelihood: Likelihood, estimate: Estimate) -> pd.DataFrame:
    shown = list(formula.shown)
    value, error = estimate.theta[shown], estimate.errors(likelihood.terms)[shown]
    labels = pd.array([formula.terms[k].label for k in shown], dtype="str")
    z = value / error
    return pd.DataFrame({"Term": labels, "Estimate": value, "SE": error, "z": z, "p": 2 * ndtr(-np.abs(z))})


def _actor_effects(likelihood: Likelihood, estimate: Estimate) -> pd.DataFrame:
    actors = likelihood.history.setting.actors if likelihood.degrees else ()
    roles = ("sender", "receiver") if likelihood.offset else ("actor",)
    n, first, intercept = len(actors), likelihood.actors.start, estimate.theta[0]
    groups = [slice(first + k * n, first + (k + 1) * n) for k in range(len(roles))]
    means = [np.ma.masked_invalid(estimate.theta[group]).mean() if n else 0.0 for group in groups]
    # Receivers average zero and senders carry the intercept. Undirected, each actor carries half of it.
    levels = [intercept + sum(means), 0.0] if likelihood.offset else [intercept / 2 + means[0]]
    tables = []
    for role, group, mean, level in zip(roles, groups, means, levels, strict=True):
        centred, error = estimate.theta[group] - mean, estimate.errors(group, centred=n > 0)
        columns = {
            "Actor": pd.array(actors, dtype="str"),
            "Role": pd.array([role] * n, dtype="str"),
            "Events": likelihood.observed[group].astype(int),
            "Effect": centred + level,
            "Centred": centred,
            "SE": np.where(error < _VAGUE, error, np.nan),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def _baseline(likelihood: Likelihood, estimate: Estimate) -> pd.DataFrame:
    clock, levels = likelihood.history.setting.clock, likelihood.levels
    return pd.DataFrame(
        {
            "Start": clock.times(likelihood.edges[:-1]),
            "End": clock.times(likelihood.edges[1:]),
            "Events": likelihood.observed[levels].astype(int),
            "Level": estimate.theta[levels],
            "Centred": estimate.theta[levels] - np.ma.masked_invalid(estimate.theta[levels]).mean(),
            "SE": estimate.errors(levels, centred=True),
        }
    )


def _notes(
    part: str, intensity: Intensity, formula: Formula, likelihood: Likelihood, estimate: Estimate
) -> Iterator[Note]:
    if not estimate.converged:
        text = f"The fit of the {part} did not converge, so do not rely on its estimates. Use fewer terms."
        yield Note("not_converged", "critical", text)
    plain, adjusted = intensity.coefficients, intensity.adjusted
    holds = (adjusted["p"] < 0.05) & (adjusted["Estimate"] * plain["Estimate"] > 0)
    for row in adjusted[
        (plain["p"] < 0.05) & ~holds & (adjusted["Bias"].abs() > plain["SE"] / 4)
    ].itertuples():
        text = (
            f"For the {part}, the coefficient of {row.Term} looks clear only because of a bias of about "
            f"{row.Bias:.2g}, which comes from fitting degrees beside the actors' own past. Go by the report's "
            "rate ratios, or by the fit's adjusted table, which allow for it."
        )
        yield Note("own_past_bias", "warning", text)
    effects = intensity.actor_effects
    if estimate.unbounded_effects or (effects["SE"].isna() & (effects["Events"] > 0)).any():
        text = (
            f"The {part} do not determine every actor or baseline effect, as too few pairs link the actors. "
            "Do not compare effects that have no standard error. The terms' estimates still hold."
        )
        yield Note("effects_undetermined", "warning", text)
    for role, silent in effects[effects["Events"] == 0].groupby("Role", sort=False):
        text = (
            f"{counted(len(silent), 'actor')} had no {part}{'' if role == 'actor' else f' as {role}'}, which "
            f"makes the effect minus infinity: {named(PERSON, silent['Actor'])}. Rankings use the lowest "
            "finite effect instead."
        )
        yield Note("actors_without_events", "info", text)
    if empty := int((intensity.baseline["Events"] == 0).sum()):
        text = (
            f"{counted(empty, 'interval')} of the baseline had no {part}, which makes the level minus "
            "infinity. Rankings use the lowest finite level instead."
        )
        yield Note("empty_intervals", "info", text)
    if outside := len(np.setdiff1d(formula.changepoints, intensity.edges[1:-1])):
        text = f"{counted(outside, 'changepoint')} for the {part} lay outside the period, to no effect."
        yield Note("changepoints_outside", "warning", text)
    if likelihood.not_at_risk:
        text = (
            f"{likelihood.not_at_risk:,} of the {part} became possible only through another event at the same "
            "time. They count with the statistics from just before it. Finer times would avoid this."
        )
        yield Note("tied_with_cause", "info", text)
