import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from zoo.errors import DataError
from zoo.io import as_cloud, read_points, read_table

POS = np.array([[665187.522, 5648349.895, -3.25], [4.5, 5.75, 6.0], [0.0, -8.5, 9.125]])
RGB = np.array([[10, 200, 30], [40, 50, 160], [255, 0, 90]])
NORMALS = np.array([[0.6, 0.0, -0.8], [0.0, 1.0, 0.0], [0.28, 0.96, 0.0]])
LABELS = np.array([1, 0, 12])
ROWS = "665187.522 5648349.895 -3.25 10 200 30\n4.5 5.75 6 40 50 160\n0 -8.5 9.125 255 0 90\n"
CSV = ROWS.replace(" ", ",")
GERMAN = ROWS.replace(" ", ";").replace(".", ",")

SAVED_AS = {
    "spaces": ROWS,
    "aligned": "  " + ROWS.replace(" ", "   ").replace("\n", " \n  "),
    "commas": CSV,
    "commas and spaces": ROWS.replace(" ", ", "),
    "tabs": ROWS.replace(" ", "\t"),
    "pipes": ROWS.replace(" ", "|"),
    "semicolons and decimal commas": GERMAN,
    "spaces and decimal commas": ROWS.replace(".", ","),
    "quoted decimal commas": "".join('"' + line.replace(";", '","') + '"\n' for line in GERMAN.splitlines()),
    "byte-order mark": "\ufeff" + CSV,
    "CRLF": ("x,y,z,r,g,b\n" + CSV).replace("\n", "\r\n"),
    "no last line break": CSV.rstrip(),
    "trailing separator": CSV.replace("\n", ",\n"),
    "empty rows": ";;;;;\n" + GERMAN.replace("\n", "\n;;;;;\n\n"),
    "comments": "# a scan\n" + ROWS.replace("\n", " # seen\n// more\n"),
    "title": "Scan 2 of the east wing\n" + ROWS,
    "title of numbers above a header": "Origin: 1 2 3\nX Y Z R G B\n" + ROWS,
    "count": "3\n" + ROWS,
    "count above a header": "3\nX;Y;Z;Red;Green;Blue\n" + GERMAN,
    "CloudCompare": "//X,Y,Z,R,G,B\n3\n" + CSV,
    "commented header": "# Columns: x, y, z, r, g, b\n" + ROWS,
    "units": "X (m) Y (m) Z [m] R G B\n" + ROWS,
    "row of units": "x,y,z,r,g,b\nm,m,m,-,-,-\n" + CSV,
    "column order": pd.DataFrame(np.c_[POS, RGB], columns=list("XYZRGB"))[list("RZGXBY")].to_csv(index=False),
    "pandas index": pd.DataFrame(np.c_[POS, RGB], columns=list("xyzrgb")).to_csv(sep="\t"),
    "pandas without names": pd.DataFrame(np.c_[POS, RGB]).to_csv(index=False),
    "column of words": "name,x,y,z,r,g,b\n" + "".join(f'"pole, {i}",{row}\n' for i, row in enumerate(CSV.split())),
}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="cloud.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_text_reads_the_same_however_it_was_saved(saved, text):
    cloud = read_points(saved(text))
    assert_array_equal(cloud.pos, POS)
    assert_array_equal(cloud.colors, RGB)
    assert cloud.normals is None
    assert not cloud.fields


@pytest.mark.parametrize("gap", ["nan", "", "NA", "#N/A", "#DIV/0!"])
def test_a_missing_value_keeps_its_row(saved, gap):
    cloud = read_points(saved(f"x,y,z\n{gap},2,3\n4,5,{gap}\n7,8,9\n"))
    assert_array_equal(cloud.pos, [[np.nan, 2, 3], [4, 5, np.nan], [7, 8, 9]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2 3\n\n4 5\n", "line 3 has 2 values where 3"),
        ("1 2 3\n4 5 6 7\n", "line 2 has 4 values"),
        ("1 2.x 3\n4 5 6\n", "line 1 has '2.x'"),
        ("1.234;2,5;3\n", "thousands"),
        ("5\n1 2 3\n4 5 6\n", "claims 5 rows"),
        ("lat,lon,alt\n1,2,3\n", "columns="),
        ("x,y,z\n1,5,2,5,3,5\n", "6 columns, but 3 names"),
        ("x,y,z,X\n1,2,3,4\n", "two columns are named x"),
        ("P1 1 2 3\nP2 4 5 6\n", "columns=_,x,y,z"),
        ("x,y,z\n", "no row of numbers"),
        ("1 2\n3 4\n", "row of x, y, z"),
    ],
)
def test_faulty_text_is_refused_with_its_cause(saved, text, message):
    with pytest.raises(DataError, match=rf"cloud\.txt: .*{message}"):
        read_points(saved(text))


def test_columns_replace_a_header_and_skip_words(saved):
    cloud = read_points(saved("id,n,e,h,code\nP1,1,2,3,7\nP2,4,5,6,8\n"), columns="_, y, x, z, Label")
    assert_array_equal(cloud.pos, [[2, 1, 3], [5, 4, 6]])
    assert_array_equal(cloud.fields["label"], [7, 8])


def test_pts_has_intensity_before_colours_and_may_join_scans(saved):
    cloud = read_points(saved("1\n1 2 3 99 10 20 30\n2\n4 5 6 98 40 50 60\n7 8 9 97 1 2 3\n", "two.PTS"))
    assert_array_equal(cloud.fields["intensity"], [99, 98, 97])
    assert_array_equal(cloud.colors, [[10, 20, 30], [40, 50, 60], [1, 2, 3]])


def test_a_table_may_have_one_column_or_one_row(saved):
    assert_array_equal(read_table(saved("3\n1\n2\n")), [[3], [1], [2]])
    assert_array_equal(read_table(b"1 2 3"), [[1, 2, 3]])


def test_a_fault_deep_in_a_table_is_named_by_its_line():
    content = b"1 2 3\n" * 60_000 + b"\n1 2\x10 3\n"
    with pytest.raises(DataError, match=r"ceiling_1\.txt: line 60002 has '2\\x10'"):
        read_table(content, name="ceiling_1.txt")
    assert read_table(content.replace(b"\x10", b"0")).sum() == 6 * 60_000 + 24


def test_decimal_marks_must_agree_through_a_long_table():
    with pytest.raises(DataError, match="a point on line 1 and a comma on line 50001"):
        read_table(b"1.250;2;3\n" * 50_000 + b"1,5;2;3\n")


@pytest.mark.parametrize(
    ("extras", "colors", "normals", "fields"),
    [
        ([LABELS], False, False, ["column_4"]),
        ([RGB], True, False, []),
        ([RGB / 255], True, False, []),
        ([RGB * 256], True, False, []),
        ([RGB * 257], True, False, []),
        ([NORMALS], False, True, []),
        ([RGB, LABELS], True, False, ["column_7"]),
        ([RGB, [255, 255, 255]], True, False, ["column_7"]),
        ([NORMALS, LABELS], False, True, ["column_7"]),
        ([[0.5, 0.25, 0.75], RGB], True, False, ["column_4"]),
        ([[-1613, 602, 5], RGB], True, False, ["column_4"]),
        ([RGB, NORMALS], True, True, []),
        ([NORMALS, RGB, LABELS], True, True, ["column_10"]),
    ],
)
def test_unnamed_columns_are_told_by_their_values(extras, colors, normals, fields):
    cloud = as_cloud(np.column_stack([POS, *extras]))
    assert_array_equal(cloud.colors, RGB if colors else None)
    assert_array_equal(cloud.normals, NORMALS.astype(np.float32) if normals else None)
    assert list(cloud.fields) == fields


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.c_[POS, [70, 9, 200], RGB], "start at column 4 or 5.*columns="),
        (np.c_[POS, NORMALS * 3], "neither unit normals nor colours.*columns="),
        (np.c_[np.arange(9), np.tile(POS, (3, 1))], "row number.*columns=_,x,y,z"),
        (np.zeros((3, 500)), "Transpose"),
        (np.zeros((2, 500, 3)), "one cloud"),
        (np.zeros((0, 3)), "no points"),
        ([["a", "b", "c"]], "numbers"),
        ([[1, 2, 3], [4]], "table of numbers"),
        (np.broadcast_to(np.zeros(3), (200_000_001, 3)), "past the limit"),
    ],
)
def test_an_unclear_array_is_refused(array, message):
    with pytest.raises(DataError, match=message):
        as_cloud(array)


def test_a_cloud_doesnt_share_the_callers_array():
    array = np.c_[POS, LABELS]
    cloud = as_cloud(array, "x,y,z,label")
    array[:] = 0
    assert_array_equal(cloud.pos, POS)
    assert_array_equal(cloud.fields["label"], LABELS)
