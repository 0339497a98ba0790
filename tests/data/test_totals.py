"""Totals are left out or named, and rows that only look like them stay data."""

import pandas as pd
import pytest

from polyfunc import read_table

pytestmark = pytest.mark.filterwarnings("error")

HEADER = "site,mass,count\n"
NORTH = "Oslo,1.5,20\nBergen,2.25,31\nTromsø,4.5,9\n"
SOUTH = "Rome,7.25,14\nBari,3.5,52\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "table.csv").write_text(text, "utf-8")
        return read_table(tmp_path / "table.csv").to_dict("list")

    return read


SUMMED = {
    "subtotals": (f"{NORTH}Subtotal,8.25,60\n{SOUTH}Subtotal,10.75,66\n", "Rows 5, 8 are"),
    "named, and a grand total": (
        f"{NORTH}North total,8.25,60\n{SOUTH}South total,10.75,66\nGrand Total,19,126\n",
        "Rows 5, 8, 9 are",
    ),
    "a total inside": (f"{NORTH}TOTAL:,8.25,60\n{SOUTH}", "Row 5 is"),
    "a total on top": (f"Total,19,126\n{NORTH}{SOUTH}", "Row 2 is"),
    "a sum": (f"{NORTH}{SOUTH}Sum,19,126\n", "Row 7 is"),
    "one column summed": (f"{NORTH}{SOUTH}Total,,126\n", "Row 7 is"),
}


@pytest.mark.parametrize("marks", [",.", ";,"])
@pytest.mark.parametrize(("rows", "named"), SUMMED.values(), ids=SUMMED)
def test_totals_are_named_and_skipped(read, rows, named, marks):
    with pytest.warns(UserWarning, match=f"{named} read as totals"):
        table = read((HEADER + rows).translate(str.maketrans(",.", marks)))
    assert table == read(HEADER + NORTH + SOUTH)


def test_a_subtotal_may_repeat_its_group_and_cover_one_row(read):
    rows = "2020,f,3\n2020,m,4\n2020,Total,7\n2021,f,5\n2021,m,9\n2021,Total,14\n,f,2\n,Total,2\n"
    with pytest.warns(UserWarning, match="Rows 4, 7, 9 are read as totals"):
        assert read("year,sex,n\n" + rows)["n"] == [3, 4, 5, 9, 2]


def test_subtotals_in_a_workbook_leave_its_numbers_numbers(tmp_path):
    rows = [[1, 2.5], [2, 4.25], ["Subtotal", 6.75], [3, 1.5]]
    pd.DataFrame(rows, columns=["x", "y"]).to_excel(tmp_path / "book.xlsx", index=False)
    with pytest.warns(UserWarning, match="Row 4 is read as totals"):
        assert read_table(tmp_path / "book.xlsx")["x"].dtype == "int64"


DOUBTFUL = {
    "a wrong subtotal": (f"{NORTH}Subtotal,9,70\n{SOUTH}", "Row 5 is labelled 'Subtotal'"),
    "a mean": (f"{NORTH}{SOUTH}Average,3.8,25.2\n", "Row 7 is the mean of the rows above"),
    "no label": (f"{NORTH},8.25,60\n{SOUTH}", "Row 5 is the sum of the rows above"),
    "an unknown label": (f"{NORTH}{SOUTH}Alle,19,126\n", "Row 7 is the sum of the rows above"),
}


@pytest.mark.parametrize(("rows", "warning"), DOUBTFUL.values(), ids=DOUBTFUL)
def test_a_doubtful_row_is_named_and_kept(read, rows, warning):
    with pytest.warns(UserWarning, match=warning):
        assert len(read(HEADER + rows)["site"]) == 6


def test_a_sum_among_bare_numbers_is_named(read):
    with pytest.warns(UserWarning, match="Row 6 is the sum of the rows above"):
        read("x,y\n1.5,20\n2.25,31\n4.5,9\n7.25,14\n15.5,74\n")


DATA = {
    "a proportion": "x,y\n1,2\n2,4\n3,6\n6,12\n",
    "a rating": "grade,y\nPoor,1\nGood,3\nAverage,2\nGood,5\nAverage,9\nPoor,2\nAverage,1\n",
    "a method": "pooling,y\nsum,1\nmean,3\nmax,2\nsum,5\nmean,9\nmax,2\n",
    "a title": f"{HEADER}{NORTH}Total Recall,3,4\n",
    "a missing label": "site,y\nOslo,1\nRome,2\n,3\nBari,4\n",
    "no comment": "x,y,comment\n1,9.8,ok\n2,19.6,ok\n3,29.4,ok\n6,58.9,\n",
    "a comment": "x,y,comment\n1,9.8,ok\n2,19.6,ok\n3,29.4,ok\n6,58.9,total failure\n",
    "a rating in the middle": "grade,y\n" + "Poor,1\nGood,3\nAverage,2\n" * 3,
    "zeros": "site,x,y\nOslo,0,0\nRome,0,0\nBari,0,0\n,0,0\n",
}


@pytest.mark.parametrize("text", DATA.values(), ids=DATA)
def test_rows_that_only_look_like_totals_stay(read, text):
    assert {len(column) for column in read(text).values()} == {text.count("\n") - 1}


def test_a_long_table_keeps_its_ratings_and_loses_its_total(read, rng):
    grades = pd.DataFrame({"grade": ["Poor", "Average"] * 5001, "y": rng.integers(1, 999, 10_002)})
    text = grades.to_csv(index=False)
    assert read(text) == grades.to_dict("list")
    with pytest.warns(UserWarning, match="Row 10004 is read as totals"):
        assert read(f"{text}Total,{grades['y'].sum()}\n") == grades.to_dict("list")


def test_real_tables_raise_no_alarm(shared_data):
    for folder in ("empirical", "series", "papers"):
        for path in (shared_data / folder).glob("*.csv"):
            assert len(read_table(path)) == len(pd.read_csv(path))
