import numpy as np
import pandas as pd
import pytest

from mfrm_report import InputError
from mfrm_report.reading.columns import find_column, numbers


def read(*cells):
    return numbers(pd.DataFrame({"x": cells}), "x")


def test_columns_match_in_any_case_or_spacing():
    data = pd.DataFrame(columns=["Rater ID", "score", "Score", 3])
    assert [find_column(data, name, "facet") for name in ("rater_id", "Score", "3")] == [
        "Rater ID",
        "Score",
        3,
    ]
    with pytest.raises(InputError, match="could be any of 'score' and 'Score'"):
        find_column(data, "SCORE", "score")
    with pytest.raises(InputError, match=r"no facet column 'Rater'\. Did you mean 'Rater ID'"):
        find_column(data, "Rater", "facet")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["3,5", "2.5", "", "NA", " 4 "], [3.5, 2.5, np.nan, np.nan, 4]),
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1,234,567", "2,000"], [1234567, 2000]),
        (["0,175", "1,234"], [0.175, 1.234]),
        (["1.234", "n/a"], [1.234, np.nan]),
        (["1\xa0234,5", "−2", "３", "1E2"], [1234.5, -2, 3, 100]),
        ([1, None, "2"], [1, np.nan, 2]),
        (["TRUE", "false"], [1, 0]),
    ],
)
def test_numbers_as_people_write_them(cells, expected):
    np.testing.assert_array_equal(read(*cells), expected)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("good", "not a number"),
        ("1_0", "not a number"),
        (np.inf, "not a number"),
        ("3-May", "is a date"),
        ("03.05.2024", "is a date"),
        ("1,234", "decimal comma or a thousands"),
    ],
)
def test_a_cell_that_is_no_number_is_named(cell, message):
    with pytest.raises(InputError, match=f"'{cell}' in row 2 .*column 'x'.*{message}"):
        read(1, cell)
