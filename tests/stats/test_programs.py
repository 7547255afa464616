"""Tables as particular programs write them. Each holds a = 1, 2, 6 and b = 4, 8, 9."""

import csv
import io
import os
import subprocess
import warnings

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SOCIALRL

import socialrl
from socialrl.errors import BadInput
from socialrl.stats import Caution

pytestmark = pytest.mark.filterwarnings("ignore::socialrl.stats.Caution")

ROWS = [["a", 1], ["a", 2], ["a", 6], ["b", 4], ["b", 8], ["b", 9]]
RIGHT = [["a", "b", 3, 3, 3.0, 7.0]]


def lines(template, rows=ROWS):
    return "".join(template.format(g=g, x=x, k=k) + "\n" for k, (g, x) in enumerate(rows, 1))


CLEAN = "g,x\n" + lines("{g},{x}")
A, B = lines("{g},{x}", ROWS[:3]), lines("{g},{x}", ROWS[3:])


def gist(path, **options):
    tests = socialrl.compare(path, **{"by": "g", "value": "x"} | options)
    return tests[["a", "b", "n_a", "n_b", "mean_a", "mean_b"]].values.tolist()


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return gist(path, **options)

    return read


QUALTRICS = (
    'StartDate,g,x\nStart Date,"Which, of\nthese?",How much?\n'
    '"{""ImportId"":""startDate""}","{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n'
) + lines("2024-05-01,{g},{x}")
WRITTEN = {
    "write.csv": '"","g","x"\n' + lines('"{k}","{g}",{x}') + '"7",NA,5\n"8",NA,2\n"9","a",NA\n',
    "write.csv2": '"";"g";"x"\n' + lines('"{k}";"{g}";{x},0') + '"7";NA;5,5\n',
    "write.table": '"say" "g" "x"\n' + lines('"{k}" "a \\"b\\" c" "{g}" {x}') + '"7" NA NA 5\n',
    "write.table, empty NA": "g x age\n" + lines("{g} {x} 30") + "a  31\n",
    "write.table, last empty": '"g" "x"\n' + lines('"{k}" "{g}" {x}') + '"7" "a" \n',
    "printed by R": "  g    x\n" + lines("{k} {g}    {x}") + "7 a <NA>\n",
    "readr": 'g,x,say\na,NA,"one, two"\n' + lines("{g},{x},NA"),
    "SPSS": "\ufeff" + CLEAN + "a, \n ,3\nb,#NULL!\n#NULL!,3\n",
    "Stata and SAS": CLEAN + "a,.\na,.a\nb,.Z\nb,._\n.,1\n.,2\n.b,3\n",
    "Excel errors": CLEAN + "a,#DIV/0!\na,#VALUE!\nb,#NAME?\nb,#WERT!\n#N/A,1\n#REF!,2\n",
    "Excel percentages": "g,x\n" + lines("{g},{x}%"),
    "Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": ("g;x;größe\n" + lines("{g};{x};très")).encode("cp1252"),
    "subtotals": f"g,x\n{A}a Total,9\n{B}b Total,21\nGrand Total,30\n",
    "averages": f"g,x\n{A}a Average,3\n{B}b Average,7\nGrand Average,5\n",
    "German subtotals": f"g,x\n{A}a Ergebnis,9\n{B}b Ergebnis,21\nGesamtergebnis,30\n",
    "repeated totals": f"g,x\n{A}Total,9\n{B}Total,21\nTotal,30\n",
    "mean and SD": CLEAN + "\nMean,5\nSD,3.22\nN,6\n",
    "means among ids": "id,g,x\n1,a,1\n2,a,2\n3,a,6\nMean,a,3\n4,b,4\n5,b,8\n6,b,9\nMean,b,7\n",
    "a person called Max": "id,g,x\nAl,a,1\nBo,a,2\nMax,a,6\nCy,b,4\nDi,b,8\nEd,b,9\n",
    "Qualtrics": QUALTRICS,
    "Qualtrics TSV": QUALTRICS.replace(",", "\t").encode("utf-16"),
    "Qualtrics legacy": "V1,g,x\nResponseID,Group,Rating\n" + lines("R_{k},{g},{x}"),
    "jsPsych": '"stimulus","g","x"\r\n"<p>Hi,\n""you""</p>","","null"\r\n'
    + '"","undefined","700"\r\n"","null","800"\r\n"+","fixation","null"\r\n'
    + lines('"{{""Q0"":""no,\n1,2""}}","{g}","{x}"'),
    "joined files": f"g,x\n{A}g,x\n{B}",
    "inch marks": "g,x,screen\n" + lines('{g},{x},13" wide'),
    "notes left off": "g,x,note\na,1,tired\n" + lines("{g},{x}", ROWS[1:]),
    "a footnote": CLEAN + "\nCollected in May\n",
    "a wrapped heading": '"a\nnote",g,x\n' + lines(",{g},{x}"),
}


@pytest.mark.parametrize("program", WRITTEN)
def test_each_programs_table_gives_the_clean_result(read, program):
    assert read(WRITTEN[program]) == RIGHT


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('g,x,n\na,1,"two\nlines"\na,2,"oops\nb,3,\n', "line 4: the quote"),
        ('g,x,n\na,1,ok\na,2,"\na,6,"\nb,4,\n', "line 3: a quote .* until line 4"),
        ('g,x,n\na,1,"two\nlines"\nb,lots,\n', "line 4: 'lots'"),
        ("g,x,age\na,1,30\na,31\nb,2,32\n", "line 3 has 2 fields"),
        ("g  x  age\na  1  30\na     31\nb  2  32\n", "line 3 has 2 fields"),
        ("id,g,x\n1,a,2,5\n2,b,3,5\n", "line 2 has more fields"),
        ("g,x\na,1\n,2\n,6\nb,4\n,8\n", "line 3: .* merged cells"),
        ("g,x\na,5%\nb,0.5\n", "line 2: '5%'.*line 3"),
        (CLEAN.encode("utf-16-le"), "--encoding utf-16-le"),
        (b"$FL2@(#) IBM SPSS", "SPSS data file"),
        (b"PK\x03\x04 cut short", "not a whole Excel workbook"),
    ],
)
def test_what_could_be_misread_is_named(read, text, message):
    with pytest.raises(BadInput, match=message):
        read(text)


def test_na_is_missing_only_where_text_is_quoted(read):
    quoted = '"g","x"\n"NA",1\n"NA",3\nNA,50\n"EU",4\n"EU",6\n'
    assert read(quoted) == [["NA", "EU", 2, 2, 2, 5]]
    with pytest.warns(Caution, match="'NA' in 'g' .* is taken as a label"):
        assert read("g,x\nNA,1\nNA,3\nEU,4\nEU,6\n") == [["NA", "EU", 2, 2, 2, 5]]


def test_rows_with_no_id_are_not_paired_with_each_other(read):
    text = '"id","g","x"\n1,"a",1\n2,"a",3\nNA,"a",9\n1,"b",2\n2,"b",6\nNA,"b",0\n'
    assert read(text, pair="id") == [["a", "b", 2, 2, 2, 4]]


def test_a_code_for_missing_is_pointed_out_and_can_be_named(read):
    with pytest.warns(Caution, match=r"-99 in 'x' \(line 8\)"):
        read(CLEAN + "a,-99\n")
    assert read(CLEAN + "a,-99.0\nb,?\n?,2\n", missing=["-99", "?"]) == RIGHT


def test_a_condition_called_average_is_data(read):
    text = "g,x\nlow,1\naverage,4\nhigh,7\nlow,2\naverage,5\nhigh,8\n"
    assert read(text)[0] == ["low", "average", 2, 2, 1.5, 4.5]


def test_true_and_false_are_one_and_zero(read):
    assert read("g,x\na,true\na,false\nb,TRUE\nb,TRUE\n") == [["a", "b", 2, 2, 0.5, 1]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["€", "à", "½ µg", "niño"])
def test_labels_keep_their_letters(read, label, encoding):
    assert read(CLEAN.replace("a,", f"{label},").encode(encoding))[0][0] == label


@given(
    notes=st.lists(st.text('ab"\\,;\t \n<é', max_size=8), min_size=6, max_size=6),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL]),
    at=st.integers(0, 2),
)
def test_free_text_never_changes_the_result(tmp_path_factory, notes, separator, quoting, at):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    for row, note in zip([["g", "x"], *ROWS], ["note", *notes], strict=True):
        writer.writerow([*row[:at], note, *row[at:]])
    path = tmp_path_factory.getbasetemp() / "notes.csv"
    path.write_bytes(text.getvalue().encode())
    assert gist(path) == RIGHT


def workbook(path, merged=(), **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(path)
    return path


def test_a_workbook_with_a_title_merged_labels_errors_and_a_total(tmp_path):
    rows = [["Study 1"], [], ["g", "x"], *ROWS, ["b", "#DIV/0!"], ["Total", 30]]
    merged = ["A1:B1", "A4:A6", "A7:A10"]
    assert gist(workbook(tmp_path / "w.xlsx", merged, notes=[["Read me"]], data=rows)) == RIGHT


def test_a_choice_of_sheets_is_the_users(tmp_path):
    other = [["g", "x"], *([g, x + 1] for g, x in ROWS)]
    path = workbook(tmp_path / "w.xlsx", pilot=other, main=[["g", "x"], *ROWS])
    with pytest.raises(BadInput, match=r"'pilot', 'main'.*--sheet"):
        gist(path)
    assert gist(path, sheet="Main") == RIGHT


def test_a_workbooks_numbers_are_not_reread_with_the_marks_of_its_text(tmp_path):
    rows = [["g", "x"], [1, 1.125], [1, "2,875"], [2, "4,5"], [2, 5.5]]
    assert gist(workbook(tmp_path / "w.xlsx", data=rows)) == [["1", "2", 2, 2, 2, 5]]
    with pytest.raises(BadInput, match="row 6: 'lots'"):
        gist(workbook(tmp_path / "w.xlsx", data=[*rows, [2, "lots"]]))


def test_a_clean_table_raises_no_caution(read):
    with warnings.catch_warnings(action="error"):
        assert read(CLEAN) == RIGHT


def test_csv_output_is_utf8_on_any_console(tmp_path):
    (path := tmp_path / "t.csv").write_text(CLEAN.replace("a,", "é对,"), "utf-8")
    command = [*SOCIALRL, "compare", path, "--by", "g", "--value", "x", "--format", "csv"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.run(command, capture_output=True, env=environment).stdout
    assert "\nrow,é对,b,3,3," in printed.decode("utf-8")
