import io

import pandas as pd
import pytest
from support import cli

import socialrl
from socialrl.errors import BadInput

ROWS = [("a", "1.5"), ("a", "2.25"), ("a", "4"), ("b", "1003.5"), ("b", "-6"), ("b", "7.125")]
CLEAN = "group,mean score\n" + "".join(f"{group},{value}\n" for group, value in ROWS)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def compared(tmp_path, text, **options):
    (path := tmp_path / "data.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return socialrl.compare(path, "group", "mean score", **options)


@pytest.mark.parametrize(
    "text",
    [
        EUROPEAN,
        EUROPEAN.replace("1003", "1.003"),
        EUROPEAN.replace(";", "\t"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("1003.5", '"1,003.5"'),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,\n"),
        CLEAN.replace("\n", ",,\n"),
        'My "study", by group\n\n' + CLEAN,
        "sep=;\n" + EUROPEAN,
        CLEAN.replace("group,mean score", " Group , MEAN  Score ").replace("a,", " a , "),
        CLEAN.replace("-", "\N{MINUS SIGN}"),
        '"group" "mean score"\n'
        + "".join(f'"{k}" "{group}" {value}\n' for k, (group, value) in enumerate(ROWS)),
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(tmp_path, text):
    pd.testing.assert_frame_equal(compared(tmp_path, text), compared(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("group\tmean score\na\t1,234\nb\t5", "line 2: '1,234'.*--decimal"),
        ("group;mean score\na;1.234\nb;5", "line 2: '1.234'.*--decimal"),
        ("group;mean score\na;1.5\nb;2,5", "line 3: '2,5'"),
        (CLEAN.replace(".", ","), "line 2 has more fields"),
        (CLEAN + "\nb,lots\n", "line 9: 'lots'"),
        (CLEAN + "b,inf\n", "line 8: 'inf'"),
        (CLEAN.replace("mean score", "mean scores"), "Did you mean 'mean scores'"),
        ("group,mean score,group\na,1,b", "2 columns are named"),
        (CLEAN.replace("a,", "\u3042\u3001,").encode("shift_jis"), "--encoding"),
        (CLEAN + "Total,77\n", "line 8: .* a summary"),
        (CLEAN.replace("b,-6", "B,-6"), "line 6: .* a slip for 'b'"),
        ("", "empty"),
        ("group,mean score\n", "at least two groups"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, text, message):
    with pytest.raises(BadInput, match=message):
        compared(tmp_path, text)


def test_an_accent_is_one_label_however_it_is_stored(tmp_path):
    text = CLEAN.replace("a,", "e\N{COMBINING ACUTE ACCENT},", 1).replace("a,", "é,")
    assert compared(tmp_path, text)[["a", "n_a"]].values.tolist() == [["é", 3]]


def test_options_settle_the_doubt(tmp_path):
    text = "group\tmean score\na\t1,234\nb\t5"
    assert [compared(tmp_path, text, decimal=mark)["mean_a"][0] for mark in ",."] == [1.234, 1234]
    assert compared(tmp_path, CLEAN.encode("utf-16"), encoding="utf-16")["n_a"][0] == 3


def test_the_command_keeps_labels_as_text_and_counts_missing_rows_aloud(tmp_path):
    labels = ["None", "NA", "0.10", "0.1", "007", "=1+1"]
    (tmp_path / "t.csv").write_text(
        "g,x\n" + "".join(f"{label},{x}\n" for label in labels for x in (1, 2, "NA"))
    )
    done = cli("compare", tmp_path / "t.csv", "--by", "g", "--value", "x", "--format", "csv")
    printed = pd.read_csv(io.StringIO(done.stdout), dtype=str, keep_default_na=False)
    assert {*printed["a"], *printed["b"]} == {*labels[:-1], "'=1+1"}
    assert "Left out 6 of 18 rows" in done.stderr
