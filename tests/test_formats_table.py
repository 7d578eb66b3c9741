import csv
import random

import pytest

from termdemo.errors import InputError
from termdemo.formats.files import atomic_path, read_text, write_text
from termdemo.formats.table import parse_number, parse_seconds, read_rows, write_csv


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_survives_its_encoding(tmp_path, encoding):
    rng, path = random.Random(0), tmp_path / "text.txt"
    pieces = ["Zoé", "François", "à", "Müller", "cœur", "l’été", "Ann", "1,5", ";", "<NA>", "É", "\n", "«oui»", "€"]
    for _ in range(150):
        text = " ".join(rng.choices(pieces, k=rng.randint(1, 30)))
        path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
        assert read_text(path) == text


@pytest.mark.parametrize("text", ["speaker;start;end\nИван;1;2\n", "→", "李明", ""])
def test_valid_utf8_is_never_taken_for_another_encoding(tmp_path, text):
    (tmp_path / "text.txt").write_bytes(text.encode())
    assert read_text(tmp_path / "text.txt") == text


def test_missing_and_binary_files_are_refused(tmp_path):
    (tmp_path / "sheet.csv").write_bytes(b"PK\3\4\0\0\0\0")
    with pytest.raises(InputError, match="sheet.csv: not a text file"):
        read_text(tmp_path / "sheet.csv")
    with pytest.raises(InputError, match="gone.csv: cannot be read"):
        read_text(tmp_path / "gone.csv")


def test_rows_keep_their_line_numbers(tmp_path):
    path = tmp_path / "train.csv"
    path.write_text('My corpus\n\n Text ;LABEL;\n"two\nlines; one cell";1\n;;\n# note\n#1 fan, yes;0\n')
    rows = read_rows(path, ["label"])
    assert [(row.line, row["text"], row["label"], row["group"]) for row in rows] == [
        (4, "two\nlines; one cell", "1", ""),
        (8, "#1 fan, yes", "0", ""),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("text,kind\nhi,1\n", "no column named label"),
        ("", "no column named text, label"),
        ("text,label\nwell, yes,1\n", "line 2: 3 cells under 2 headings"),
        ('text,label\nok,1\n"well,1\nyes,0\n', "line 3: .*close the quotes"),
        ("text,label,Label\nhi,1,0\n", "several columns give 'label'"),
    ],
)
def test_broken_tables_are_refused(tmp_path, text, message):
    (tmp_path / "train.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_rows(tmp_path / "train.csv", ["text", "label"])


@pytest.mark.parametrize("text", ["1234.5", "1234,5", "1,234.5", "1.234,5", "1\u202f234,5", "1'234.5", "1.2345E+03"])
def test_numbers(text):
    assert parse_number(text, "here") == 1234.5


@pytest.mark.parametrize("text", ["", "nan", "inf", "1e999", "soon", "1,2,3", "1.234.5", "1 2"])
def test_non_numbers(text):
    with pytest.raises(InputError, match="here: .* is not a number"):
        parse_number(text, "here")


@pytest.mark.parametrize("text", ["62.5", "1:02.5", "00:01:02,500", "62,5 s", "62500ms"])
def test_times(text):
    assert parse_seconds(text, "here") == 62.5


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    texts = ["=1+1", "+x", "-x", "@x", " =x", "\tx"]
    write_csv(tmp_path / "out.csv", [{"=name": text, "gap": -0.5} for text in texts] + [{"other": "é"}])
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert rows == [["'=name", "gap", "other"], *([f"'{text}", "-0.5", ""] for text in texts), ["", "", "é"]]


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "new folder" / "out.txt"
    write_text(path, "old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
    with pytest.raises(InputError, match="cannot be written"):
        write_text(path / "below a file.txt", "new")
