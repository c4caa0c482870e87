"""Events drawn from a model."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import DesignError, InputError, listing, whole_number
from ..core.limits import check_limit
from ..core.progress import progress_bar
from . import limits
from .clock import Clock
from .covariates import prepare_covariates
from .formula import parse_formula
from .log import Setting, actor_labels
from .process import Model, Process
from .results import EventFit, Weights


def simulate_events(
    model: EventFit | str | Mapping[str, str],
    coefficients: Any = None,
    *,
    n_events: int | None = None,
    end: Any = None,
    actors: Iterable[object] | int | None = None,
    directed: bool | None = None,
    actor_effects: Any = None,
    baseline: Any = None,
    covariates: Mapping[str, Any] | None = None,
    simultaneous_interactions: bool | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """Draw events from a fitted model or from a formula, starting with no history.

    Parameters
    ----------
    model : EventFit, str or dict
        A fit, which is run from its own start and takes only `n_events`, `end` and `seed`. Or a formula,
        which is run from time 0; for a DEM, ``{"starts": formula, "ends": formula}``.
    coefficients : list of float
        In the order of a fit's table of coefficients. For a DEM, a dict like `model`.
    n_events : int, optional
    end : number or date-time, optional
        The run stops at whichever of these comes first. A fit defaults to its own number of events.
    actors : list or int
        A number n means 1 to n.
    directed : bool
    actor_effects : list of float, optional
        For `degrees`: one for each actor or, if directed, the senders' and then the receivers'.
    baseline : list of float, optional
        The level of each interval of ``baseline(changepoints=)``. For a DEM, this and `actor_effects` are
        dicts like `model`.
    covariates : dict, optional
        As in `rem`.
    simultaneous_interactions : bool, optional
        As in `dem`.
    seed : int, optional

    Returns
    -------
    pandas.DataFrame
        With time, sender, receiver and, for a DEM, type.
    """
    given = coefficients, actor_effects, baseline
    if isinstance(model, EventFit):
        if any(one is not None for one in (*given, actors, directed, covariates, simultaneous_interactions)):
            raise InputError("A fit brings its own actors and estimates. Give only n_events, end and seed.")
        setting, start, prepared, models = model.setting, model.start, model.covariates, _fitted(model)
        n_events = len(model.events) if n_events is None and end is None else n_events
    else:
        if actors is None or directed is None or (n_events is None and end is None):
            raise InputError("Simulating from a formula needs actors=, directed=, and n_events= or end=.")
        spells, start = isinstance(model, Mapping), 0.0
        simultaneous = not spells or simultaneous_interactions is None or simultaneous_interactions
        setting = Setting(actor_labels(actors), directed, spells, simultaneous, Clock())
        models = _described(setting, model, *given)
        terms = [term for one in models.values() for term in one.formula.terms]
        prepared = prepare_covariates(covariates, terms, setting, start)
    most = limits.SIMULATED + 1 if n_events is None else whole_number("n_events", n_events)
    check_limit("events to simulate", n_events or 0, limits.SIMULATED, "Ask for fewer.")
    stop = np.inf if end is None else setting.clock.moment(end, "end")
    rng = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
    drawn = []
    with np.errstate(over="ignore", invalid="ignore"), progress_bar("Simulating", n_events, "event") as bar:
        for event in islice(Process(models, setting, prepared, start).events(stop, rng), most):
            drawn.append(event)
            bar.update()
    check_limit("simulated events before the end", len(drawn), limits.SIMULATED, "Give an earlier end.")
    if end is None and len(drawn) < most:
        raise DesignError(f"Every rate is zero after {len(drawn):,} events. Give end= in place of n_events=.")
    time, dyad, is_start = np.array(drawn, float).reshape(-1, 3).T
    events = pd.DataFrame({"time": setting.clock.times(time)} | setting.pairs(dyad.astype(int)))
    return events.assign(type=is_start.astype(np.int64)) if setting.spells else events


def _fitted(fit: EventFit) -> dict[str, Model]:
    models = {}
    for name, part in fit.parts.items():
        formula, levels = fit.formula_of(name), part.baseline["Level"].to_numpy()
        models[name] = Model(formula, part.weights(formula, len(fit.actors)), part.edges[1:-1], levels)
    return models


def _described(setting: Setting, *given: Any) -> dict[str, Model]:
    """The models that a formula, coefficients, actor effects and baseline levels describe."""
    if not setting.spells:
        return {"events": _model(setting, "events", *given)}
    parts, given = ("starts", "ends"), tuple({} if one is None else one for one in given)
    if not all(isinstance(one, Mapping) and set(one) <= set(parts) for one in given):
        raise InputError("For a DEM, give the model and its numbers as dicts with the keys starts and ends.")
    return {part: _model(setting, part, *(one.get(part) for one in given)) for part in parts}


def _model(setting: Setting, part: str, text: Any, coefficients: Any, effects: Any, levels: Any) -> Model:
    formula, n = parse_formula(text, setting, part), setting.n
    if formula.intervals > 1:
        raise InputError("A simulation has no period to divide yet. Give baseline(changepoints=) instead.")

    def numbers(name: str, given: Any, size: int, meaning: str) -> np.ndarray:
        try:
            values = np.asarray(() if given is None else given, float).ravel()
            if len(values) == size and (values < np.inf).all():
                return values
        except (TypeError, ValueError):
            pass
        raise InputError(f"For the {part}, {name} must be a list of {size} numbers: {meaning}.")

    beta, labels = np.zeros(len(formula.terms)), [formula.terms[k].label for k in formula.shown]
    beta[list(formula.shown)] = numbers("coefficients", coefficients, len(labels), listing(labels, 50))
    size = formula.degrees * n * (1 + setting.directed)
    effects = numbers("actor_effects", effects, size, "one for each actor and role, if there are degrees")
    size = len(formula.changepoints) + 1
    levels = numbers("baseline", [0] if levels is None else levels, size, "one for each interval")
    effects = effects if formula.degrees else np.zeros(n)
    return Model(formula, Weights(beta, effects[:n], effects[-n:]), np.array(formula.changepoints), levels)
