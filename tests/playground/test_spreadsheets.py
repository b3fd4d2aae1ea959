"""CSV files as spreadsheets save them."""

import pytest

from demos.playground.backend.data import examples_of
from demos.playground.backend.limits import MOST_COLUMNS, MOST_ROWS, Refusal
from demos.playground.backend.spreadsheets import read_table


def used(text):
    """The inputs and then the target, by name."""
    table = read_table(text)
    columns = [table["columns"][at] for at in [*table["inputs"], table["target"]]]
    return {x["name"]: [x["labels"][v] if x["labels"] else v for v in x["values"]] for x in columns}


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n0.5,1250.25\n-2,3\n1,7\n",
        "a;b\r\n0,5;1250,25\r\n-2;3\r\n1;7\r\n",
        "a;b\n0,5;1.250,25\n−2;3\n1;7",
        "a;b\n0,5;1\u202f250,25 €\n-2;3 €\n1;7 €",
        "a;b\n0.5;1250.25\n-2;3\n1;7",
        'a,b\n"0,5","1250,25"\n-2,3\n1,7',
        'a,b\n.5,"$1,250.25"\n-2,$3\n1,$7',
        "a\tb\r5E-01\t1250.25\r-2\t3\r+1\t7\r",
        "sep=;\na;b\n50%;1250,25\n-200%;3\n100%;7",
        "My data;;\n;;\na;b;\n0,5;1250,25;\n;;\n-2;3;\n1;7;\n;;\n",
        "My data, of today\n\n a , b \n0.5, 1250.25\n-2, 3\n1, 7\n\n",
        ",a,b\n0,0.5,1250.25\n1,-2,3\n2,1,7\n",
        'who,a,b,note\nAda,0.5,1250.25,\nBo,-2,3,"late; twice,\nagain"\nCy,1,7,\n',
    ],
)
def test_every_way_to_save_a_table_gives_the_same_numbers(text):
    assert used(text) == {"a": [0.5, -2, 1], "b": [1250.25, 3, 7]}


def test_a_file_with_no_header_keeps_its_first_row():
    assert used("0,5;1,5;cat\n2;3;dog") == {"#1": [0.5, 2], "#2": [1.5, 3], "#3": ["cat", "dog"]}


def test_a_header_may_count_the_columns():
    assert used("0,1,y\n5,6,7\n8,9,10") == {"0": [5, 8], "1": [6, 9], "y": [7, 10]}


def test_three_decimals_are_no_thousands_where_the_delimiter_shows_the_country():
    assert used("a;b\n1,250;1\n2,500;2")["a"] == used("a,b\n1.250,1\n2.500,2")["a"] == [1.25, 2.5]


def test_spellings_of_one_class_are_merged_but_short_codes_are_not():
    assert used("x,y\n1,Cat\n2,cat.\n3,dog")["y"] == ["Cat", "Cat", "dog"]
    assert used("x,y\n1,Aa\n2,AA\n3,aa")["y"] == ["Aa", "AA", "aa"]


def test_the_kind_of_target_is_found():
    assert examples_of(read_table("x,y\n1,-1\n2,1\n3,-1\n4,1")).y.ravel().tolist() == [0, 1, 0, 1]
    assert examples_of(read_table("x,y\n1,c\n2,a\n3,b")).y.argmax(1).tolist() == [2, 0, 1]
    prices = examples_of(read_table("x,y\n10,100000\n30,300000"))
    assert (prices.classes, prices.y.tolist()) == ([], [[-1], [1]])


@pytest.mark.parametrize(
    ("text", "key", "values"),
    [
        ("a,b\n1,2\n\nn/a,3\n4,5", "not a number", {"line": 4, "name": "a", "cell": "n/a"}),
        ("#DIV/0!,0,0\n1,2,3\n4,5,6", "not a number", {"line": 1}),
        ("a,b\n1,2\n1e999,3\n4,5", "not a number", {"line": 3}),
        ("a;b\n1,5;2,5\n1.5;3", "not a number", {"cell": "1.5"}),
        ("a,b\n1,2\n3,\n4,5", "empty cell", {"line": 3, "name": "b"}),
        ("a,b\n1,cat\n3,\n4,dog", "empty cell", {"line": 3, "name": "b"}),
        ("a,b\n1,2\n0,5,3\n4,5", "uneven row", {"line": 3, "count": 3, "usual": 2}),
        ("a,b\n0,5,1,5\n2,5,3,5", "uneven row", {"line": 1}),
        ('a,b\n"1,250",1\n"2,500",2', "doubtful number", {"line": 2, "cell": "1,250"}),
        ("a;b\n1.250;1\n2.500;2", "doubtful number", {"cell": "1.250"}),
        ("", "no numbers", {}),
        ("a,b\n", "no numbers", {}),
        ("a\n1\n2", "no numbers", {}),
        ("a,b\ncat,dog\ndog,cat", "no numbers", {}),
        ("PK\x03\x04\0\0", "not text", {}),
        ("1,2\n" * (MOST_ROWS + 1), "too many rows", {}),
        (("1," * MOST_COLUMNS + "1\n") * 2, "too many columns", {}),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_file_that_cannot_be_read_for_certain_is_refused_with_its_place(text, key, values):
    with pytest.raises(Refusal) as refusal:
        read_table(text)
    assert refusal.value.key == key
    assert values.items() <= refusal.value.values.items()
