"""The first-order bias that actor effects give to terms on the actors' own past.

An actor's effect is fitted to all of its events, so one chance event raises both the effect and the later
statistics. The score of a term then falls short, for each actor, by the mean over its events of what its
earlier events added to the statistic, left out one at a time. The coefficients' covariance turns that into bias.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from .estimation import Estimate
from .formula import Term
from .history import History, layer_changes
from .likelihood import Likelihood
from .replay import Layer
from .terms import COMBINED, transformed

# Whether the events that a statistic counts have the pair's sender as sender, and its receiver as receiver.
_SHARED = {
    "": (1, 1),
    "OTP": (1, 1),
    "OSP": (1, 0),
    "ISP": (0, 1),
    "ITP": (0, 0),
    "out_sender": (1, 0),
    "in_receiver": (0, 1),
    "in_sender": (0, 0),
    "out_receiver": (0, 0),
}
_OF_TIES = ("degree", "common_partners", "triangle")


def coefficient_bias(
    likelihood: Likelihood, estimate: Estimate, dyads: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """Of each term of a rate of events or of starts that has `degrees`."""
    history, counts = likelihood.history, likelihood.observed[likelihood.actors]
    senders, receivers = np.divmod(dyads, history.setting.n)
    actors = np.array([senders, receivers + likelihood.offset])
    leverage = 1 / counts[actors] - 1 / (len(dyads) * (1 if likelihood.offset else 2))
    score = np.zeros(len(history.terms))
    for k, term in enumerate(history.terms):
        if term.name in ("inertia", "count", *_OF_TIES):
            added = _added(term, history, likelihood.states, times) * leverage
            score[k] = -added.sum(axis=0) @ _fitted_share(term, history, times, likelihood.edges[0])
    root = estimate.root[likelihood.terms]
    return root @ (score @ root)


def _added(term: Term, history: History, states: np.ndarray, times: np.ndarray) -> np.ndarray:
    """What the sender's earlier events, and the receiver's, add to the statistic at each event."""
    plain = replace(term, transformation="identity")
    alone = _single_ties(term, history, times) if term.name in _OF_TIES else 1.0
    if term.variant in COMBINED:
        sides = [replace(plain, variant=role) for role in ("sender", "receiver")]
        own, combine = history.statistics(states, terms=sides).T, COMBINED[term.variant]
        less = transformed(term, combine(np.maximum(own - 1, 0), own[::-1]))
        return alone * own * np.subtract(transformed(term, combine(*own)), less, dtype=float)
    raw = history.statistics(states, terms=[plain])[:, 0]
    now, less, none = (1.0 * transformed(term, x) for x in (raw, np.maximum(raw - 1, 0), 0.0))
    added = np.outer(_SHARED[term.variant], raw * (now - less))
    return alone * (added + (now - none) * (term.name == "triangle"))


def _single_ties(term: Term, history: History, times: np.ndarray) -> np.ndarray:
    """The share of ties, just before each time, that rest on one event and would go with it."""
    time, dyad, step = layer_changes(
        Layer("current" if term.current else "begun", term.window), history.log, {}
    )
    order = np.argsort(time, kind="stable")
    after = pd.Series(step[order]).groupby(dyad[order]).cumsum().to_numpy()
    before, place = after - step[order], np.searchsorted(time[order], times)
    singles = np.append(0, np.cumsum(1 * (after == 1) - (before == 1)))
    ties = np.append(0, np.cumsum(1 * (after > 0) - (before > 0)))
    return singles[place] / np.maximum(ties[place], 1)


def _fitted_share(term: Term, history: History, times: np.ndarray, start: float) -> np.ndarray:
    """The share of the counted events that were fitted. Those that are history only cause no bias."""
    began = history.log.interactions[1]
    first, last = np.searchsorted(began, times - term.window), np.searchsorted(began, times)
    return (last - np.maximum(first, np.searchsorted(began, start, "right"))) / np.maximum(last - first, 1)
