"""Faults of vectorised code that no cell's value shows."""

import pandas as pd
import pytest

from coderefine.guest.encoder import Encoder
from coderefine.guest.values import kind_for

PRICES = pd.DataFrame({"sku": ["a", "b"], "cents": [5, 7]})
# name: (the original, its careless rewrite)
FRAMES = {
    "a merge forgets the index": (
        lambda df: df.assign(cents=df.sku.map(PRICES.set_index("sku").cents)),
        lambda df: df.assign(cents=df.merge(PRICES, how="left").cents),
    ),
    "labels repeat": (lambda df: df[df.n > 1], lambda df: df.drop(df.index[df.n <= 1])),
    "columns by position": (lambda df: df[["n"]], lambda df: df.iloc[:, [1]]),
}


def relaid(used=()):
    orders = pd.DataFrame({"sku": ["b", "a", "b"], "n": [1, 2, 3]})
    node = Encoder({}).whole(orders)
    for text in ["df", *filter(None, kind_for(node).layouts(node, used))]:
        exec(text.format("df"), scope := {"df": orders.copy()})
        yield scope["df"]


@pytest.mark.parametrize("name", FRAMES)
def test_some_layout_tells_them_apart(name):
    old, new = FRAMES[name]
    plain, *others = (old(each).equals(new(each)) for each in relaid())
    assert plain and not all(others)


def test_what_the_original_relies_on_stays():
    assert all(x.index.is_unique and list(x) == ["sku", "n"] for x in relaid({"at", "iloc"}))


def test_a_slice_cannot_be_flattened_in_place(judged):
    module = "import numpy as np\ndef clear(grid: np.ndarray):\n    grid[...] = 0\n"
    flat = module.replace("grid[...]", "grid.ravel()[:]")
    verdict = judged({"m.py": module}, {"m.py": flat}, call=["clear(np.ones((2, 2)))"])
    assert verdict.name == "differs" and "[..., ::2]" in str(verdict.counterexample)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("return df.assign(m=df['n'] * 2)", "same"),
        ("return df.assign(m=df['n'].reset_index(drop=True) * 2)", "differs"),
    ],
)
def test_an_original_that_takes_labels_for_positions_refuses_nothing(judged, body, name):
    start = "import pandas as pd\ndef f(df):\n    "
    by_label = "return df.assign(m=df['n'].map(lambda x: x * 2))"
    by_position = "return df.assign(m=df['n'] + df.loc[range(len(df)), 'n'].to_numpy())"
    files = {"m.py": start + (by_position if name == "same" else by_label)}
    call = ["f(pd.DataFrame({'n': [1, 2]}))"]
    assert judged(files, {"m.py": start + body}, call=call).name == name


def test_an_input_on_which_the_original_overflows_does_not_count(judged):
    module = "import numpy as np\ndef doubled(n: int):\n    return int({})\n"
    old, new = module.format("np.int64(n) + n"), module.format("(np.array([n], 'int64') * 2)[0]")
    assert judged({"m.py": old}, {"m.py": new}, call=[f"doubled({2**61})"]).name == "same"
