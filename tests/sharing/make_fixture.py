"""Write the archive that every later version must open: python tests/sharing/make_fixture.py

Run it once for each new archive format, and keep the earlier files.
"""

from pathlib import Path

import mfrm_report as mr
from mfrm_report.sharing.container import FORMAT_VERSION

ratings = mr.example_ratings()
fit = mr.fit_mfrm(
    ratings[ratings.Person.isin(ratings.Person.unique()[:30])], "Person", ["Rater", "Criterion"], "Score"
)
report = mr.mfrm_report(fit, mr.diagnose_mfrm(fit), title=f"Archive format {FORMAT_VERSION}")
print(mr.save_archive(report, Path(__file__).with_name(f"format-{FORMAT_VERSION}.mfrm")))
