import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mfrm_report.core.notes import PERSON, plain
from mfrm_report.reading.labels import code_labels, match_labels


def decoded(values, facet="Rater"):
    codes, labels, _ = code_labels(pd.Series(values), facet)
    return [labels[code] if code >= 0 else None for code in codes]


def test_awkward_labels_stay_distinct_text():
    labels = ["007", "7", "NA", "<b>", "a|b", "$5$", "=1+1", "田中", "1.1", "1.10", "1 12", "11 2", "None"]
    assert decoded(labels) == labels
    assert code_labels(pd.Series(labels), "Rater")[2] == []


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1.0, np.nan, 2.5], ["1", None, "2.5"]),
        (pd.array([3, None], dtype="Int64"), ["3", None]),
        (pd.Categorical(["b", None], categories=["z", "b"]), ["b", None]),
        ([1, "a", None, " "], ["1", "a", None, None]),
        (pd.to_datetime(["2024-03-01", None]), ["2024-03-01", None]),
        (pd.array([], dtype="str"), []),
    ],
)
def test_any_dtype(values, expected):
    assert decoded(values) == expected


def test_spellings_merge_under_the_commonest_and_are_reported():
    values = ["ann lee", "Ann Lee", "Ann Lee", "Ann\xa0 Lee ", "AnnLee", "Zoe\u0308", "Zoë", "Ｒ１", "R1"]
    assert decoded(values) == ["Ann Lee"] * 5 + ["Zoë"] * 2 + ["R1"] * 2
    (note,) = code_labels(pd.Series(values), "Rater")[2]
    assert "Ann Lee / AnnLee / ann lee" in note.text
    assert "Ann" not in plain(note.prose, lambda facet, label: "hidden")


def test_persons_merge_unless_their_ids_are_mixed_case_codes():
    assert decoded(["P01", "P01", "p01", "P02"], PERSON) == ["P01", "P01", "P01", "P02"]
    ids = ["aB3", "Ab3", "xY9", "qQ1"]
    assert decoded(ids, PERSON) == ids
    assert [note.code for note in code_labels(pd.Series(ids), PERSON)[2]] == ["labels_alike"]


@given(st.lists(st.from_regex(r"[a-c]{1,2}[1-9][0-9]{0,3}", fullmatch=True), min_size=1))
def test_order_is_natural(values):
    expected = sorted(set(values), key=lambda text: (re.sub(r"\d", "", text), int(re.sub(r"\D", "", text))))
    assert list(code_labels(pd.Series(values), "Rater")[1]) == expected


@given(st.lists(st.text("aAbB 1.0é", max_size=4), min_size=1))
def test_coding_ignores_row_order_and_agrees_with_matching(values):
    codes, labels, _ = code_labels(pd.Series(values), "Rater")
    assert list(code_labels(pd.Series(values[::-1]), "Rater")[1]) == list(labels)
    assert list(match_labels(values, labels)) == list(codes)


def test_matching_prefers_exact_labels_and_refuses_to_guess():
    assert list(match_labels([7.0, "r 2", "007", "x", None], ["R2", "7", "007"])) == [1, 0, 2, -1, -1]
    assert list(match_labels(["Ab3", "AB3"], ["aB3", "Ab3"])) == [1, -1]
