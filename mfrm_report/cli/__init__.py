"""The command line. Commands import what they need when they run, so that --help is quick."""

import inspect
import sys
import warnings

from ..core.errors import MfrmReportError, MfrmReportWarning

from . import ratings, facets, power, events, linking, notebook, archive  # noqa: F401  # isort: skip
from .app import app

# The imports above add the commands, in the order of --help. This keeps their summaries from being cut short.
for _command in app.registered_commands:
    _command.short_help = (inspect.getdoc(_command.callback) or "").partition("\n\n")[0]


def main() -> None:
    """Run a command, and show a problem with the user's input without a traceback."""
    # Commands print their report's findings, which hold the same notes.
    warnings.simplefilter("ignore", MfrmReportWarning)
    try:
        app()
    except (MfrmReportError, OSError) as error:
        sys.exit(f"Error: {error}")
