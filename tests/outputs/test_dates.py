from datetime import datetime, timezone

import pytest
from longpole import InputError
from longpole._base.read_options import ReadOptions
from longpole._inputs import read_runs

UTC = timezone.utc


@pytest.fixture
def read(write):
    def read_dates(*cells, title="date", **options):
        rows = "".join(f'"{cell}",{row + 0.5}\n' for row, cell in enumerate(cells))
        return read_runs(write(f"{title},value\n{rows}"), ReadOptions(**{"time_zone": "UTC"} | options))

    return read_dates


SPELLINGS = """2024-03-15T14:30:00Z|2024-03-15 14:30|2024-03-15T14:30:00.000000000Z|2024/3/15 14:30:00
2024.03.15-14.30.00|2024-03-15_14-30-00|20240315T143000Z|20240315143000|20240315_1430|2024-03-15 14:30:00,000
15/03/2024 14:30|3/15/2024 2:30 PM|3/15/24, 2:30:00\u202fPM|15.03.2024 14:30|15. 3. 2024 14:30
15-03-2024 14:30|15 Mar 2024 14:30|March 15th, 2024 at 2:30pm|15-Mar-24 14:30|15MAR2024 14:30
Fri Mar 15 14:30:00 2024
Fri Mar 15 10:30:00 EDT 2024|Fri Mar 15 07:30:00 AM PDT 2024|Fri, 15 Mar 2024 15:30:00 +0100
Fri Mar 15 2024 15:30:00 GMT+0100 (Central European Standard Time)|15/Mar/2024:14:30:00 +0000
2024-03-15T20:00:00+05:30|2024-03-15 09:30:00-05|2024-03-15 16:30 UTC+2|2024-03-15 15:30 CET
2024-03-15 15:30:00 +0100 CET|2024-03-15 15:30 Europe/Berlin|2024-03-15T15:30+01:00[Europe/Berlin]
2024-03-15 14:30 utc|2024年3月15日 14:30|Friday, March 15, 2024 2:30 p.m.|03/15/2024 10:30 AM EDT
1710513000|1710513000.0|1710513000000|1710513000000000000|1.710513e+09|45366.604166667"""


def test_every_spelling_is_the_same_moment(read):
    for cell in SPELLINGS.replace("\n", "|").split("|"):
        assert read(cell).runs[0].time == datetime(2024, 3, 15, 14, 30, tzinfo=UTC), cell


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-15T20:00:17.25+05:30",
        "2024:03:15 14:30:17,25",
        "15/Mar/2024:14:30:17.25 +0000",
        "3/15/2024 2:30:17.250 PM",
    ],
)
def test_seconds_are_kept(read, cell):
    assert read(cell).runs[0].time == datetime(2024, 3, 15, 14, 30, 17, 250_000, tzinfo=UTC)


def test_one_late_row_settles_the_order_of_all(read):
    early = ["01/02/2024"] * 400
    assert read(*early, "13/02/2024").runs[0].time == datetime(2024, 2, 1, tzinfo=UTC)
    assert read(*early, "02/13/2024").runs[0].time == datetime(2024, 1, 2, tzinfo=UTC)


@pytest.mark.parametrize("cells", [("01/02/2024", "02/02/2024"), ("24-01-15", "24-01-16")])
def test_an_order_that_is_open_is_asked_for(read, cells):
    with pytest.raises(InputError, match=r"line 2.*--date-order dmy"):
        read(*cells)


def test_the_order_can_be_given(read):
    times = [read("01/02/03", date_order=order).runs[0].time.date() for order in ("dmy", "mdy", "ymd")]
    assert list(map(str, times)) == ["2003-02-01", "2003-01-02", "2001-02-03"]


def test_points_put_the_day_first_with_a_warning(read):
    reading = read("01.02.2024")
    assert reading.runs[0].time.month == 2
    assert [warning.code for warning in reading.warnings] == ["date_order_assumed"]


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ("02/13/2024", "order"),
        ("2024-02-30", "not a date"),
        ("soon", "not a date"),
        ("Mar 15 14:30", "no year"),
        ("2024-03-15 14:30 IST", "--time-zone"),
        ("2024-03-15 14:30 Mars/Olympus", "--time-zone"),
        ("", "missing"),
    ],
)
def test_what_is_no_sure_date_is_refused_by_line(read, cell, reason):
    with pytest.raises(InputError, match=f"line 4.*{reason}"):
        read("14/02/2024", "15/02/2024", cell, time_zone="Asia/Tokyo")


def test_a_zone_follows_its_summer_time(read):
    runs = read(
        "2024-01-15 12:00", "2024-07-15 12:00", "2024-01-16 12:00 CST", time_zone="America/Chicago"
    ).runs
    assert [run.time.astimezone(UTC).hour for run in runs] == [18, 17, 18]


def test_an_unknown_zone_is_refused(read):
    with pytest.raises(InputError, match="not a time zone"):
        read("2024-01-15", time_zone="Berlin")


@pytest.mark.parametrize(
    "text",
    [
        "date,time,value\n2024-03-15,14:30:00,1.5\n",
        "2024-03-15 14:30:00 1.5\n2024-03-16 14:30:00 2.5\n",
        "date time value\n2024-03-15 14:30 1.5\n2024-03-16 14:30 2.5\n",
        "Fri Mar 15 14:30:00 UTC 2024 1.5\nSat Mar 16 14:30:00 UTC 2024 2.5\n",
        "2024-03-15 15:30:00 +0100 1.5\n2024-03-16 15:30:00 +0100 2.5\n",
        "value,time,tz\n1.5,2024-03-15 15:30,Europe/Berlin\n",
        "1710513000,1.5\n1710599400,2.5\n",
        "Datum;Uhrzeit;value\n15.03.2024;14:30;1,5\n",
    ],
)
def test_a_time_in_other_columns(write, text):
    run = read_runs(write(text), ReadOptions(time_zone="UTC")).runs[0]
    assert run.time == datetime(2024, 3, 15, 14, 30, tzinfo=UTC)
    assert [(metric.name, metric.value) for metric in run.metrics] == [("value", 1.5)]
