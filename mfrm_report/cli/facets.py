"""The `facets` command."""

from pathlib import Path
from typing import Annotated

import typer

from .app import app
from .output import OutFolder, ThemeFile, deliver


@app.command()
def facets(
    spec: Annotated[Path, typer.Argument(metavar="SPEC", help="A specification file of the program Facets.")],
    out: OutFolder,
    person: Annotated[
        str | None,
        typer.Option(
            metavar="FACET", help="The name or number of the facet that is rated, if it is misjudged."
        ),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as cp1252. Detected by default.")
    ] = None,
    theme: ThemeFile = None,
) -> None:
    """Run a Facets specification as it is, by JML, and write its report."""
    from ..diagnostics.bias import estimate_bias
    from ..diagnostics.diagnose import diagnose_mfrm
    from ..ratings.from_facets import fit_facets
    from ..reading.facets import read_facets

    specification = read_facets(spec, person, encoding)
    fit = fit_facets(specification)
    diagnosis = diagnose_mfrm(fit, rater_facet=specification.rater_facet)
    biases = [estimate_bias(fit, facet_a=first, facet_b=second) for first, second in specification.bias]
    deliver([fit, diagnosis, *biases], out, title=specification.title, theme=theme)
