"""How well an event model predicts, beside rankings that need no model."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import digamma, stdtrit

from ....core.notes import Note, Severity, counted
from ....core.results import Result
from ....events.ranking import HITS, RULES, EventRanking, mean_reciprocal_rank, recall_curve
from ...model import Block, Plot, Public, Section, Table, Text
from ...registry import describes, plots

_NAMES = {"Model": "Model", "MostFrequent": "Most frequent pair", "MostRecent": "Most recent pair"}
# What to try when a rule does as well as the model.
_ADVICE = {
    "MostFrequent": "Terms for what lasts between a pair, such as a covariate, may help.",
    "MostRecent": "Terms for recent activity, such as inertia with a short window, may help.",
}
# Events close in time are alike, so an interval comes from the means of this many runs of them.
_RUNS = 10
# Fewer new pairs than this make no finding.
_FEWEST = 10


def _groups(ranking: EventRanking) -> dict[str, pd.DataFrame]:
    events = ranking.comparison.assign(Candidates=ranking.ranks["Candidates"])
    if not events["NewPair"].any():
        return {"All": events}
    groups = {
        "All": events,
        "Repeated pairs": events[~events["NewPair"]],
        "New pairs": events[events["NewPair"]],
    }
    return {name: rows for name, rows in groups.items() if len(rows)}


def _recalls(rows: pd.DataFrame, cutpoints: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    for column, name in _NAMES.items():
        yield name, recall_curve(rows[column].to_numpy(), cutpoints)["Recall"].to_numpy()
    sizes, times = np.unique(rows["Candidates"], return_counts=True)
    yield "Chance", np.minimum(cutpoints[:, None] / sizes, 1) @ times / len(rows)


@plots(EventRanking, "recall")
def recall_plot(ranking: EventRanking) -> Plot:
    most = min(ranking.k_max, ranking.ranks["Candidates"].max())
    cutpoints = np.unique(np.geomspace(1, most, 200).round().astype(int))
    curves = [
        pd.DataFrame(
            {"Events": group, "N": len(rows), "Ranking": name, "Cutpoint": cutpoints, "Recall": recall}
        )
        for group, rows in _groups(ranking).items()
        for name, recall in _recalls(rows, cutpoints)
    ]
    caption = (
        "How often the pair that came next was among the top guesses. The model adds something where its "
        "line lies above the others."
    ) + " The two simple rules put all new pairs last." * bool(ranking.comparison["NewPair"].any())
    data = {"curves": pd.concat(curves, ignore_index=True)}
    return Plot("recall", "event_recall", "Recall of the test events", data, caption, Public())


def _summary(ranking: EventRanking) -> pd.DataFrame:
    lines = []
    for group, rows in _groups(ranking).items():
        sizes = rows["Candidates"].to_numpy()
        mrr = [mean_reciprocal_rank(rows[column].to_numpy(), ranking.k_max) for column in _NAMES]
        mrr.append(np.mean((digamma(np.minimum(sizes, ranking.k_max) + 1) + np.euler_gamma) / sizes))
        for (name, recall), score in zip(_recalls(rows, np.array(HITS)), mrr, strict=True):
            lines.append((group, len(rows), name, score, *recall))
    return pd.DataFrame(lines, columns=["Events", "N", "Ranking", "MRR", *(f"Top{k}" for k in HITS)])


def _findings(ranking: EventRanking, summary: pd.DataFrame) -> Iterator[Note]:
    scores, size = summary.set_index(["Events", "Ranking"]), len(ranking.ranks)
    candidates = ranking.ranks["Candidates"].median()
    k = 10 if candidates > 40 else 1
    hit, place = scores[f"Top{k}"], "first guess" if k == 1 else "top 10 guesses"
    rule = max(RULES, key=lambda column: scores["MRR"]["All", _NAMES[column]])
    rival = f"picking the {_NAMES[rule].lower()}"
    credit = (ranking.comparison[["Model", rule]] <= ranking.k_max) / ranking.comparison[["Model", rule]]
    gain, margin = (credit["Model"] - credit[rule]).to_numpy(), np.inf
    if size >= 2 * _RUNS:
        means = [run.mean() for run in np.array_split(gain, _RUNS)]
        margin = stdtrit(_RUNS - 1, 0.975) * np.std(means, ddof=1) / np.sqrt(_RUNS)
    outcome = 0 if abs(gain.mean()) <= margin else int(np.sign(gain.mean()))
    verdicts: dict[int, tuple[Severity, str]] = {
        1: ("good", "The model predicts the next pair better than"),
        0: ("info", "The model's predictions are not clearly better or worse than"),
        -1: ("warning", "The model predicts the next pair worse than"),
    }
    severity, verdict = verdicts[outcome]
    text = (
        f"{verdict} {rival}, the better of two simple rules: its mean "
        f"reciprocal rank is {ranking.mrr:.3f} against {credit[rule].mean():.3f}. Its {place} out of "
        f"{candidates:,.0f} held the right pair for {hit['All', 'Model']:.0%} of {counted(size, 'test event')}, "
        f"against {hit['All', _NAMES[rule]]:.0%} for that rule and {_share(hit['All', 'Chance'])} by chance."
    )
    yield Note("prediction", severity, text if outcome > 0 else f"{text} {_ADVICE[rule]}")
    if (new := int(ranking.comparison["NewPair"].sum())) >= _FEWEST:
        text = (
            f"{counted(new, 'test event')} ({_share(new / size)}) involved a pair with no earlier interaction. "
            f"For new pairs the model's {place} held the right one {_share(hit['New pairs', 'Model'])} of the time."
        )
        yield Note("new_pairs", "info", text)


def _share(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else f"{share:.0%}"


@describes(EventRanking)
def describe_ranking(ranking: EventRanking, results: Sequence[Result]) -> list[Section]:
    summary, size = _summary(ranking), len(ranking.ranks)
    text = (
        f"Just before each of {counted(size, 'later event')}, every pair at risk was ranked by its rate under "
        "the model. The model was not fitted to these events, and saw each only after ranking it."
    )
    if "type" in ranking.ranks:
        text += " Possible starts and possible ends were ranked together."
    if not ranking.comparison["NewPair"].any():
        text += " Every one was of a pair that had interacted before."
    if within := int((ranking.ranks["Rank"] <= ranking.k_max).sum()):
        which = "The events" if within == size else f"The {within:,} ranked within {ranking.k_max:,}"
        median, mean = ranking.median_rank, ranking.mean_rank
        text += f" {which} have a median rank of {median:,.1f} and a mean of {mean:,.1f}."
    tops = {f"Top{k}": f"In top {k}" for k in HITS}
    comparison = Table(
        "ranking_comparison",
        "The model beside simple rules",
        summary,
        caption=(
            f"MRR is the mean of 1 / rank, with 0 for a rank past {ranking.k_max:,}; 1 is perfect. Ties are "
            f"settled by the method '{ranking.ties_method}'."
        ),
        columns={"Events": "Test events", "Ranking": "Ranked by", "MRR": "MRR"} | tops,
        formats={"MRR": ".3f"} | dict.fromkeys(tops, ".1%"),
        public=Public(),
    )
    each = ranking.ranks.join(ranking.comparison.drop(columns="Model"))
    exported = [
        Table("recall_curve", "Recall and precision by cutpoint", ranking.curve, rows=0, public=Public()),
        Table("hits", "Recall, precision and F1", ranking.hits_summary, rows=0, public=Public()),
        Table("ranks", "The rank of each test event", each, rows=0),
    ]
    if ranking.probabilities is not None:
        exported.append(
            Table("probabilities", "The best candidates for each event", ranking.probabilities, rows=0)
        )
    remarks = [note for note in ranking.notes if note.severity == "info"]
    findings = (*(note for note in ranking.notes if note not in remarks), *_findings(ranking, summary))
    blocks: tuple[Block, ...] = (Text(text), *remarks, recall_plot(ranking), comparison, *exported)
    return [Section("event_ranking", "Predicting later events", blocks, findings, 25)]
