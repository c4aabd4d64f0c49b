"""Equal values can still differ, in their type or in the order in which they are read. No cache may mix them up."""

from enum import StrEnum

import pytest

from dovetail.explorer.runtime.memo import Memo, Rows
from dovetail.explorer.runtime.names import generated, substitute
from dovetail.explorer.runtime.tables import Tables
from dovetail.explorer.runtime.values import Bag

FIRST, SECOND = generated("box", 0), generated("box", 1)
SWAP = {FIRST: SECOND, SECOND: FIRST}
Ours, Theirs = StrEnum("Ours", ["WAITING"]), StrEnum("Theirs", ["WAITING"])


def test_a_function_may_read_the_same_rows_in_another_order_as_when_it_goes_through_a_set():
    memo, tables = Memo(enabled=True), Tables(intern=True)

    def copy(table, order, reads):
        return {key: row for key in order if (row := Rows(table, 0, reads).get(key))}

    for rows, order in [({"a": 1}, "ab"), ({"a": 2}, "ba"), ({}, "ab"), ({"b": 1}, "ab"), ({"a": 2}, "ab")]:
        table = tables.of(rows.items())
        assert memo.recall(copy, [table], {}, copy, table, order) == rows


@pytest.mark.parametrize(("earlier", "later"), [(Theirs.WAITING, Ours.WAITING), (True, 1)])
def test_renaming_does_not_hand_back_an_equal_row_of_an_earlier_search(earlier, later):
    substitute((FIRST, earlier), SWAP)
    assert substitute((FIRST, later), SWAP)[1] is later


def test_a_list_of_names_is_not_sorted_because_a_bag_of_them_was():
    assert substitute(("row", Bag([FIRST, SECOND])), SWAP) == ("row", (FIRST, SECOND))
    assert substitute(("row", (FIRST, SECOND)), SWAP) == ("row", (SECOND, FIRST))
