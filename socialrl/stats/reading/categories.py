"""A column of text as labels."""

from collections.abc import Collection
from unicodedata import normalize

import pandas as pd

from socialrl.errors import BadInput
from socialrl.stats.design import MAX_GROUPS
from socialrl.stats.notes import Caution, warn
from socialrl.stats.reading.grid import place, plain
from socialrl.stats.reading.numbers import MISSING_CODE

DOUBTFUL = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "undefined")
INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))


def to_labels(column: pd.Series, missing: Collection[str]) -> pd.Series:
    """Text stays text: NA, 007 and 0.10 are labels."""

    def label(text: str) -> str | None:
        text = normalize("NFC", text.translate(INVISIBLE).replace("\xa0", " ").strip())
        return None if not text or text in missing or MISSING_CODE.fullmatch(text) else text

    codes, distinct = pd.factorize(column.to_numpy())
    labels = pd.Categorical([label(text) for text in distinct.tolist()])
    return pd.Series(labels.take(codes), column.index)


def point_out_doubtful(labels: pd.Series, name: str) -> None:
    """NA may be North America or a missing value, and the file does not say which."""
    for mark in DOUBTFUL:
        if mark in labels.cat.categories and len(rows := labels.index[labels == mark]):
            warn(
                Caution(
                    f"{mark!r} in {name!r} ({place(rows)}) is taken as a label. "
                    f"If it marks a missing value, give --missing {mark}."
                )
            )


def require_no_slip(groups: pd.Series) -> None:
    """A lone `Ctrl` among `ctrl`s would pass for one more group."""
    counts = groups.value_counts()
    if (counts > 0).sum() > MAX_GROUPS:
        return
    repeated = {plain(label).rstrip(".:"): label for label in counts.index[counts > 1]}
    for label in counts.index[counts == 1]:
        if twin := repeated.get(plain(label).rstrip(".:")):
            raise BadInput(
                f"{place(groups.index[groups == label])}: the only row of {label!r} looks like "
                f"a slip for {twin!r}. Correct or delete it."
            )


def require_label_in_each_row(labels: pd.Series, name: str) -> None:
    """Merged cells, saved as text, leave each label in only the first row of its block."""
    is_blank = labels.isna()
    if not is_blank.any() or is_blank.iloc[0]:
        return
    heads_a_block = is_blank.shift(-1, fill_value=False)[~is_blank]
    if len(heads_a_block) > 1 and heads_a_block.all() and labels[~is_blank].is_unique:
        raise BadInput(
            f"{place(labels.index[is_blank])}: {name!r} is empty, and each label is only in the "
            "first row of its block, as merged cells leave it. Put the label in every row."
        )
