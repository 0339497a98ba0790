"""Files as people save them give the clean table, or a message that names the cause."""

import datetime
import warnings

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook, load_workbook

from polyfunc import read_table
from polyfunc.data.limits import MAX_COLUMNS

pytestmark = pytest.mark.filterwarnings("error")

TABLE = {
    "site": ["Zürich", "Oslo", "Zürich", "São Paulo"],
    "Temp (°C)": [21.5, -3.25, 18.0, 7.125],
    "count": [1200, 34, 15, 27000],
}
CLEAN = """site,Temp (°C),count
Zürich,21.5,1200
Oslo,-3.25,34
Zürich,18.0,15
São Paulo,7.125,27000
"""
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def read(tmp_path):
    def read(text, saved_as="utf-8", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(saved_as))
        return read_table(path, **options)

    return read


@pytest.fixture
def column(read):
    """The values of a column with these cells."""

    def column(*cells, separator="\t", **options):
        rows = "".join(f"{row}{separator}{cell}\n" for row, cell in enumerate(cells))
        return read(f"n{separator}x\n{rows}", **options)["x"].tolist()

    return column


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook


SAME = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "thousands points": GERMAN.replace("1200", "1.200").replace("27000", "27.000"),
    "thousands spaces": GERMAN.replace("27000", "27\u00a0000"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "spaces around cells": CLEAN.replace(",", " , "),
    "quotes": "\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN.splitlines()),
    "blank rows": CLEAN.replace("Oslo", "\n,,\n  \nOslo") + "\n,,\n",
    "a last empty column": CLEAN.replace("\n", ",\n"),
    "a typographic minus": CLEAN.replace("-", "\u2212"),
    "an accountant's minus": CLEAN.replace("-3.25", "(3.25)"),
    "separate accents": CLEAN.replace("ü", "u\u0308"),
    "comments": f'# Run 3; a 5" probe\n#\n{HEADER}\n#calibrated\n{BODY}# the end, at last, now\n',
    "many comments": "# a setting\n" * 300 + CLEAN,
    "comments that a spreadsheet saved": f"# Run 3,,\n{CLEAN}#end,,\n",
    "names in a comment": f"# Run 3\n# {CLEAN}",
    "Fortran's exponents": CLEAN.replace("21.5", "2.15D+01").replace("-3.25", "-3.25d0"),
    "a padded label": CLEAN.replace("Oslo", "Oslo\0"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_spellings_give_the_clean_table(read, text):
    assert read(text).to_dict("list") == TABLE


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_windows_encodings(read, encoding):
    assert read(GERMAN, encoding).to_dict("list") == TABLE


def test_another_encoding_can_be_named(read):
    assert list(read("масса,y\n1,2\n3,4\n", "cp1251", encoding="cp1251")) == ["масса", "y"]


AROUND = {
    "a title": ("Readings, spring\n\n" + CLEAN, "Row 1 is read as a title"),
    "details": ("Rows,4\nBy,Ann\nRun,7\nGain,2\n\n" + CLEAN, "Rows 1, 2, 3, 4 are"),
    "a separator hint": ("sep=;\n" + GERMAN, "Row 1 is"),
    "groups": (",measured,\n" + CLEAN, "Row 1 is"),
    "units": (f"{HEADER}\n,°C,1/s\n{BODY}", "Row 2 is read as a title or units"),
    "dashes for units": (f"{HEADER}\n,[°C],-\n{BODY}", "Row 2 is"),
    "totals": (CLEAN + "Total,43.375,28249\n", "Row 6 is read as totals"),
    "german totals": (GERMAN + "Summe;43,4;28.249\n", "Row 6 is read as totals"),
    "a row made a comment": (CLEAN + "# Rome,1.5,2\n", "Row 6 is read as a comment"),
    "a code fence": (f"```csv\n{CLEAN}```\n", "Row [17] is read as a (title|note)"),
    "notes": (CLEAN + "\nSource: our lab\nAll rights reserved\n", "Rows 7, 8 are read as a note"),
}


@pytest.mark.parametrize(("text", "warning"), AROUND.values(), ids=AROUND)
def test_rows_around_the_data_are_named_and_skipped(read, text, warning):
    with pytest.warns(UserWarning, match=warning):
        assert read(text).to_dict("list") == TABLE


DATA_ROWS = {
    "a label that is also a summary's": CLEAN + "Average,3.5,20\n",
    "a last row with only a label": CLEAN + "New York City,,\n",
    "a label below a blank row": CLEAN + "\nNew York,,\n",
    "NAs below a blank row": CLEAN + "\nRome: north,NA,NA\n",
    "a label below a comment": CLEAN + "# to do\nRome: north,,\n",
    "a row of NAs": CLEAN.replace("Oslo", "NA,NA,NA\nOslo"),
    "a first row with a stray word": f"{HEADER}\nRome,low,3\n{BODY}",
    "a first row of stray words": f"{HEADER}\nRome,low,low\n{BODY}",
    "a first row of gaps": f"{HEADER}\nRome,,\n{BODY}",
    "a first row of dashes": f"{HEADER}\n-,-,-\n{BODY}",
    "a label that starts with #": CLEAN + "#7,1.5,2\n",
    "a # inside quotes": CLEAN + '"Rome\n# north",1.5,2\n',
    "a repeated header": CLEAN.replace("Oslo", f"\n{HEADER}\nOslo"),
    "a note with a line break": CLEAN + '"Rome\nnorth",1.5,2\n',
}


@pytest.mark.parametrize("text", DATA_ROWS.values(), ids=DATA_ROWS)
def test_no_row_of_data_is_dropped(read, text):
    assert len(read(text)) == 5


def test_rows_above_a_repeated_header_are_no_title(read):
    assert len(read("site,y\nA,1\nB,2\n\nsite,y\nC,3\nD,4\nE,5\nF,6\n")) == 7


def test_a_blank_in_a_single_column_is_a_missing_value(read):
    np.testing.assert_equal(
        read("Temp (°C)\n1.5\n\n2.5\n\n")["Temp (°C)"].tolist(), [1.5, np.nan, 2.5]
    )


def test_rows_keep_their_numbers_in_the_file(read):
    assert list(read("\nx,y\n1,2\n\n3,4\n").index) == [3, 5]


def test_a_table_without_a_header_keeps_its_first_row(read):
    with pytest.warns(UserWarning, match="no header"):
        assert list(read("1,NA\n2,4.5\n3,6.5\n4,7\n")["x0"]) == [1, 2, 3, 4]
    assert list(read(BODY, header_row=0)["x2"]) == TABLE["count"]


def test_commas_in_names_do_not_hide_the_semicolons(read):
    table = read("mass, kg;length, m\n1,5;2,25\n3,5;4,75\n")
    assert table.to_dict("list") == {"mass, kg": [1.5, 3.5], "length, m": [2.25, 4.75]}


def test_semicolons_in_cells_do_not_hide_the_commas(read):
    assert list(read("tags,y\na;b,1\nc;d,2\ne;f,3\n")) == ["tags", "y"]


def test_headers_may_be_numbers(read):
    assert list(read("400,410,fat\n0.1,0.2,3\n0.3,0.4,5\n")) == ["400", "410", "fat"]
    assert list(read("land,2019,2020\nA,1,2\nB,3,4\n", header_row=1)) == ["land", "2019", "2020"]
    assert list(read(pd.DataFrame(np.eye(2)).to_csv())) == ["Unnamed: 0", "0", "1"]


def test_aligned_columns_as_numpy_writes_them(read):
    table = read("# x  y\n 1.5   20\n10.25   3\n 2.0  400\n")
    assert table.to_dict("list") == {"x": [1.5, 10.25, 2.0], "y": [20, 3, 400]}


@pytest.mark.parametrize("delimiter", [" ", ",", "\t", ";"])
@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("", ["x0", "x1"]),
        ("pendulum run 3", ["x0", "x1"]),
        ("gain: high", ["x0", "x1"]),
        ("pendulum, run 3\nt x", ["t", "x"]),
        ("t,x\n[s],[m]", ["t", "x"]),
        ("Columns: t (s) x (m)", ["t (s)", "x (m)"]),
    ],
)
def test_comments_as_numpy_writes_them(tmp_path, rng, delimiter, header, names):
    rows = rng.normal(size=(5, 2))
    with (tmp_path / "run.dat").open("w") as file:
        np.savetxt(file, rows[:2], delimiter=delimiter, header=header, footer="a pause")
        np.savetxt(file, rows[2:], delimiter=delimiter, footer="the end")
    with warnings.catch_warnings(record=True, action="always") as caught:
        table = read_table(tmp_path / "run.dat")
    assert list(table) == names
    assert ["no header" in str(each.message) for each in caught] == [True] * ("x0" in names)
    np.testing.assert_array_equal(table, rows)


def test_what_starts_with_a_hash_need_not_be_a_comment(read):
    assert list(read("#,y\n1,2\n3,4\n")) == ["#", "y"]
    assert list(read("# of legs,y\n1,2\n3,4\n")) == ["# of legs", "y"]
    assert list(read("hue,y\n#FF0000,2\n#00FF00,4\n")["hue"]) == ["#FF0000", "#00FF00"]
    assert list(read("x,y\n1,2\n#N/A,4\n3,6\n")["y"]) == [2, 4, 6]


def test_a_comment_in_a_single_column_is_no_gap(read):
    assert read("x\n1.5\n# a pause\n2.5\n")["x"].to_dict() == {2: 1.5, 4: 2.5}


def test_labels_below_a_comment_are_no_notes(read):
    assert list(read("site\nOslo\n# a pause\nRome\nBari\n")["site"]) == ["Oslo", "Rome", "Bari"]


def test_a_blank_row_does_not_round_long_integers(read):
    assert list(read(f"id,y\n{2**53 + 1},1\n\n \t\n2,2\n")["id"]) == [2**53 + 1, 2]


def test_a_separator_need_not_be_ascii(read):
    assert read(CLEAN.replace(",", "§"), separator="§").to_dict("list") == TABLE


def test_a_single_column_is_not_split(read):
    assert list(read("status\n2. Married\n3. Widowed\n")["status"]) == ["2. Married", "3. Widowed"]
    assert list(read("x\n1,5\n2,25\n")["x"]) == [1.5, 2.25]


@pytest.mark.parametrize(
    "labels",
    [
        ["2. Married"] * 3,
        ["1 Single", "2 Married", "2 Married", "2 Married", "3 Widowed"],
        ["5 mg", "5 mg", "5 mg", "placebo"],
    ],
)
def test_numbered_labels_are_labels(column, labels):
    assert column(*labels) == labels


def test_months_and_times(column):
    months = list(pd.to_datetime(["2024-01-01", "2024-12-01"]))
    assert column("2024-01", "2024-12") == column("01/2024", "12/2024") == months
    seconds = [time.total_seconds() for time in column("8:15", "8:15.5", "12:30 AM", "1:00:05 pm")]
    assert seconds == [29_700, 495.5, 1800, 46_805]


def test_a_short_row_is_named(read):
    with pytest.warns(UserWarning, match="Row 3 has fewer cells"):
        assert read(CLEAN.replace(",34", ""))["count"].isna().tolist() == [0, 1, 0, 0]


REFUSED = {
    "empty": ("", "is empty"),
    "only a header": (HEADER, "no rows"),
    "a name twice": ("x,x\n1,2\n", "'x' appears more than once"),
    "bare decimal commas": ("x,y\n1,5,2,5\n3,5,4\n2,1\n7,1\n", "Row 2 has more cells"),
    "a late long row": ("x,y\n" + "1,2\n" * 300 + "1,2,3\n", "Row 302 has more cells"),
    "a gap past the last name": ("x,y\n1,5,NA\n2,4\n3,6\n", "Row 2 has more cells"),
    "an open quote": (CLEAN.replace("Oslo", '"Oslo'), "quote"),
    "ditto marks": (CLEAN.replace("Oslo", '"').replace("São Paulo", '"'), "quote on row 3"),
    "an open quote in the last column": ('x,y\n1,"a\n2,b\n', "quote on row 2"),
    "0 and 1 for a first row": ("0,1\n1,2\n2,4\n", "--header-row 0"),
    "a bare number among percentages": ("x,y\n5%,1\n7,2\n9%,3\n", "Row 3 of column 'x'.*%"),
    "a percentage among bare numbers": ("x,y\n5,1\n7%,2\n9,3\n", "Row 2 of column 'x'.*%"),
    "labels and no header": (BODY, "--header-row 0"),
    "totals that do not add up": (CLEAN + "Total,1,2\n", "Row 6 is labelled 'Total'"),
    "thousands or decimals": ('x,y\n"1,234",1\n"2,500",2\n', "Row 2 of column 'x'.*--decimal"),
    "points beside semicolons": ("x;y\n1.234;1\n2.500;2\n", "--decimal"),
    "day or month": ("on,y\n01/02/2024,1\n03/02/2024,2\n", "--day-first"),
    "aligned with a hole": ("x y z\n1 2 3\n4   6\n7 8 9\n", "Row 3 has fewer cells"),
    "too wide": (",".join(f"c{k}" for k in range(MAX_COLUMNS + 1)), "limit is 5,000"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_what_is_ambiguous_or_broken_is_refused(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet"])
def test_a_damaged_file_is_named(tmp_path, rng, name):
    (tmp_path / name).write_bytes(rng.bytes(2000))
    with pytest.raises(ValueError, match=name):
        read_table(tmp_path / name)


def test_options_settle_what_is_ambiguous(column):
    assert column("1,234", "2,500", decimal=",") == [1.234, 2.5]
    assert column("1,234", "2,500", decimal=".") == [1234, 2500]
    assert column("1.234", "2.500", decimal=",") == [1234, 2500]
    assert column("01/02/2024", "03/02/2024", day_first=True)[0].month == 2
    assert column("01/02/2024", "03/02/2024", day_first=False)[0].month == 1


def test_columns_that_are_not_read_still_show_the_decimal_mark(read):
    assert list(read("a\tb\n1.200\t0,5\n3.400\t1,5\n", columns=["a"])["a"]) == [1200, 3400]


def test_columns_that_are_not_read_cannot_fail(read):
    assert list(read("on,y\n01/02/2024,1\n03/02/2024,2\n", columns=["y"])) == ["y"]
    with pytest.raises(ValueError, match="no column 'z'"):
        read(CLEAN, columns=["z"])


@pytest.mark.parametrize("gap", ["", "N/A", "n.a.", "NaN", "-", "?", "#DIV/0!", "null"])
def test_gaps_among_numbers(column, gap):
    np.testing.assert_equal(column("1.5", gap, "2"), [1.5, np.nan, 2])
    np.testing.assert_equal(column("1,5", gap, "2", separator=";"), [1.5, np.nan, 2])


def test_words_for_nothing_are_labels_among_labels(column):
    assert column("None", "mild", "-", "+") == ["None", "mild", "-", "+"]


def test_a_stray_word_stays_for_the_error(column):
    assert column("1,5", "about 2", "3", separator=";") == [1.5, "about 2", 3]


def test_a_unit_in_every_cell_is_dropped_with_a_warning(column):
    with pytest.warns(UserWarning, match="50% is 0.5"):
        assert column("12.5%", "7%") == [0.125, 0.07]
    with pytest.warns(UserWarning, match="without their 'mg'"):
        assert column("5 mg", "10 mg", "1 g") == [5, 10, "1 g"]


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y"]
)
def test_dates(column, form):
    dates = list(pd.to_datetime(["2024-02-03", "2024-01-31", "2023-12-01"]))
    assert column(*(date.strftime(form) for date in dates)) == dates


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}])
def test_every_digit_is_kept(read, rng, options):
    table = pd.DataFrame(rng.normal(size=(300, 2)) * 10.0 ** rng.integers(-30, 30, (300, 2)))
    text = table.add_prefix("x").to_csv(index=False, **options)
    np.testing.assert_array_equal(read(text), table)


def test_a_workbook_with_notes_a_title_and_a_margin(workbook):
    rows = [[None, *row] for row in [TABLE, *zip(*TABLE.values(), strict=True)]]
    path = workbook(notes=[["Read me"], ["first"]], data=[["Readings"], [], *rows])
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert read_table(path).to_dict("list") == TABLE
    sheets, title = (str(warning.message) for warning in caught)
    assert "'data' is read" in sheets
    assert "Row 1 is read as a title" in title
    with pytest.raises(ValueError, match=r"no sheet 'other'\. It has 'notes', 'data'"):
        read_table(path, sheet="other")


def test_a_hidden_sheet_is_read_only_on_request(workbook):
    path = workbook(old=[["x", "y"], [1, 2]], new=[["x", "y"], [3, 4]])
    book = load_workbook(path)
    book["old"].sheet_state = "hidden"
    book.save(path)
    with pytest.warns(UserWarning, match="'new' is read"):
        assert list(read_table(path)["x"]) == [3]
    assert list(read_table(path, sheet="old")["x"]) == [1]


def test_a_workbook_with_typed_and_text_cells(workbook):
    day = datetime.datetime(2024, 2, 3)
    rows = [["x", "on", "ok"], [1.234, day, True], ["1,5", "2024-02-03", False], [2, day, True]]
    assert read_table(workbook(data=rows)).to_dict("list") == {
        "x": [1.234, 1.5, 2],
        "on": [day] * 3,
        "ok": [True, False, True],
    }


def test_parquet_keeps_its_types_and_a_named_index(tmp_path):
    pd.DataFrame(TABLE).set_index("site").to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").to_dict("list") == TABLE
