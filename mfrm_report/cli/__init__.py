"""The command line. Commands import what they need when they run, so that --help is quick."""

import importlib
import pkgutil
import sys
import warnings

from ..core.errors import MfrmReportError, MfrmReportWarning
from .app import app

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")


def main() -> None:
    """Run a command, and show a problem with the user's input without a traceback."""
    # Commands print their report's findings, which hold the same notes.
    warnings.simplefilter("ignore", MfrmReportWarning)
    try:
        app()
    except (MfrmReportError, OSError) as error:
        sys.exit(f"Error: {error}")
