import pandas as pd
import pytest

import mfrm_report as mr

TIMES = pd.Series(pd.to_datetime(["2024-03-05 09:05:00", "2024-03-25 14:30:10"]))


def read(tmp_path, *rows, header="time;sender;receiver", **options):
    path = tmp_path / "log.csv"
    path.write_text("\n".join([header, *rows]), encoding="utf-8")
    return mr.read_events(path, **options)


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y/%m/%d %H:%M:%S",
        "%Y%m%dT%H%M%S",
        "%d/%m/%Y %H:%M:%S",
        "%d.%m.%y %H:%M:%S,000",
        "%m/%d/%Y, %I:%M:%S %p",
        "%d-%b-%y %H:%M:%S",
        "%B %d, %Y %I:%M:%S %p",
        "%a, %d %b %Y %H:%M:%S",
        "%a %b %d %H:%M:%S %Y",
    ],
)
def test_spellings_of_dates(tmp_path, spelling):
    events = read(tmp_path, *(f"{time:{spelling}};a;b" for time in TIMES[::-1]))
    assert events["time"].tolist() == TIMES.tolist()


def test_zones_clock_readings_and_unix_times(tmp_path):
    utc = TIMES.dt.tz_localize("UTC").tolist()
    assert read(tmp_path, "2024-03-05 10:05+01:00;a;b", "2024-03-25T14:30:10Z;a;b")["time"].tolist() == utc
    assert read(tmp_path, "5 March 2024 11:05 GMT+2;a;b")["time"][0] == utc[0]
    assert read(tmp_path, "1709629500000;a;b", time_unit="ms")["time"][0] == TIMES[0]
    assert read(tmp_path, "25:00:01;a;b", "9:05;a;b")["time"].dt.total_seconds().tolist() == [32700, 90001]
    assert read(tmp_path, "10,5;a;b", "9;a;b")["time"].tolist() == [9, 10.5]


def test_day_first_settles_what_the_file_does_not(tmp_path):
    months = [read(tmp_path, "01/02/2024;a;b", day_first=first)["time"][0].month for first in (True, False)]
    assert months == [2, 1]
    spell = read(tmp_path, "01/02/2024;a;b;13/02/2024", header="time;sender;receiver;stop", end="stop")
    assert spell["time"].dt.month.tolist() == [2, 2]


def test_spells_labels_and_other_columns(tmp_path):
    rows = "007;NA;3;3;y", "7;NA;1;3;x"
    events = read(
        tmp_path, *rows, header="A;B;From;Until;Room", time="from", sender="a", receiver="b", end="until"
    )
    assert events.to_numpy().tolist() == [
        [1, "7", "NA", 1, "x"],
        [3, "7", "NA", 0, "x"],
        [3, "007", "NA", 1, "y"],
        [3, "007", "NA", 0, "y"],
    ]
    typed = read(tmp_path, "1;a;b;Start", "2;a;b;END", header="time;sender;receiver;Type")
    assert typed["type"].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["01/01/2024;a;b", "01/02/2024;a;b"], "day and month of '01/02/2024' in row 3.* day_first"),
        (["13/01/2024;a;b", "01/13/2024;a;b"], "row 2.* day first, but .* row 3"),
        (["2024-01-01;a;b", "2024-02-30;a;b"], "row 3.* not a date"),
        (["2024-01-01;a;b", "2024-13-02;a;b"], "row 3.* not a date"),
        (["2024-01-01;a;b", "March 5;a;b"], "row 3.* not a date"),
        (["2024-01-01 10:00Z;a;b", "2024-01-01 11:00;a;b"], "row 3.* no time zone"),
        (["2024-01-01;a;b", ";a;b"], "time is missing in row 3"),
        (["1;a;b", "2;a;b", "soon;a;b"], "'soon' in row 4"),
        (["1;a;b", "", "2;Ann;ann"], "Row 4.* self-loop"),
    ],
)
def test_errors_name_the_row(tmp_path, rows, message):
    with pytest.raises(mr.InputError, match=message):
        read(tmp_path, *rows)


def test_a_model_names_the_row_of_the_file(tmp_path):
    header = "time;sender;receiver;end"
    with pytest.raises(mr.InputError, match=r"row 2.* ends before it starts"):
        read(tmp_path, "5;a;b;4", header=header, end="end")
    events = read(tmp_path, "5;a;b;9", "7;a;c;8", "1;b;a;6", header=header, end="end")
    with pytest.raises(mr.InputError, match="start again in row 2,"):
        mr.dem(events, directed=False)
