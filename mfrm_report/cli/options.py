"""The options that every command on a file of ratings shares."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    import pandas as pd

RatingsFile = Annotated[
    Path, Argument(metavar="FILE", help="Ratings as CSV or other text, a workbook, SPSS or Parquet.")
]
Person = Annotated[str, Option("--person", metavar="COL", help="The column of who or what was rated.")]
Facets = Annotated[
    list[str] | None,
    Option("--facet", metavar="COL", help="A column of raters, tasks or criteria. Repeat it for each."),
]
Scores = Annotated[
    list[str],
    Option(
        "--score", metavar="COL", help="The column of scores. Repeat it if criteria or raters are columns."
    ),
]
ScoresAre = Annotated[
    str | None,
    Option(
        "--scores-are", metavar="NAME", help="What several score columns stand for.  [default: Criterion]"
    ),
]
MissingCodes = Annotated[
    list[str] | None,
    Option(
        "--missing-code", metavar="CODE", help="A score that means no rating, such as 99. Can be repeated."
    ),
]
ScoreOrder = Annotated[
    str | None,
    Option(
        "--score-order", metavar="WORDS", help="Scores in words, from lowest to highest: low,medium,high."
    ),
]
Sheet = Annotated[
    str | None, Option("--sheet", metavar="NAME", help="A workbook's sheet, by name or number.")
]
Encoding = Annotated[
    str | None,
    Option("--encoding", metavar="NAME", help="Of a text file, such as cp1252. Detected by default."),
]
Method = Annotated[str, Option("--method", metavar="MML|JML", help="Marginal or joint maximum likelihood.")]
StepFacet = Annotated[
    str | None,
    Option("--step-facet", metavar="COL", help="Under PCM and GPCM, whose levels have own thresholds."),
]
RaterFacet = Annotated[
    str | None,
    Option("--rater-facet", metavar="COL", help="Which facet holds the raters, if its name does not tell."),
]
Calibrate = Annotated[
    int | None,
    Option(
        "--calibrate",
        metavar="REPS",
        min=0,
        help="Refits that calibrate the flags to this design.  [default: 199 up to 10,000 ratings, then 0]",
    ),
]
Jobs = Annotated[int, Option("--jobs", metavar="N", help="Processes for the refits. -1 uses every core.")]
Feedback = Annotated[bool, Option("--feedback", help="Also write a page for each rater, in DIR/feedback.")]


def read_columns(
    file: Path,
    person: str,
    facets: list[str] | None,
    scores: list[str],
    scores_are: str | None,
    missing_codes: list[str] | None,
    score_order: str | None,
    sheet: str | None,
    encoding: str | None,
) -> "tuple[pd.DataFrame, list[str], str]":
    """The ratings that these options describe, their facets, and their score column."""
    from ..reading.ratings import read_ratings

    facets = facets or []
    scores_are = scores_are or ("Criterion" if len(scores) > 1 else None)
    data = read_ratings(
        file,
        person,
        facets,
        scores,
        scores_are,
        missing_codes=missing_codes,
        score_order=score_order,
        sheet=sheet,
        encoding=encoding,
    )
    return (data, [*facets, scores_are], "Score") if scores_are else (data, facets, scores[0])
