"""The application that each command adds itself to."""

import typer

app = typer.Typer(
    help="Many-facet Rasch and relational event models, with reports that you can hand on.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
