"""The fixers by themselves, given findings at the lines that end in `#!`."""

import json

import pytest

from knowable.errors import KnowableError
from knowable.findings import Finding
from knowable.fixes import repairs
from knowable.flows import Place

SPLIT = "X_train, X_test = train_test_split(X)\n"
FOLDS = "from sklearn.model_selection import KFold, cross_val_predict\n"


def marked(rule, path, text, cell=None):
    lines = [number for number, line in enumerate(text.split("\n"), 1) if "#!" in line]
    return [Finding(rule, "lookahead", "error", "", Place(path, line, cell), (), "") for line in lines]


def repaired(folder, rule, text):
    (folder / "a.py").write_text(text)
    found = repairs(marked(rule, "a.py", text), folder)
    return found[0].after.decode() if found else None


@pytest.mark.parametrize(
    ("rule", "before", "after"),
    [
        ("centred-window", "s.rolling(5, 1, True) #!", "s.rolling(5, 1, False) #!"),
        ("centred-window", "s.rolling(center=True, window=5) #!", "s.rolling(window=5) #!"),
        ("centred-window", "s.rolling(\n  5,\n  center=True,\n) #!", "s.rolling(\n  5,\n) #!"),
        ("backfill", "df.fillna(method='bfill', inplace=True) #!", "df.fillna(method='ffill', inplace=True) #!"),
        ("backfill", "import polars\npl.col('a').interpolate() #!", "import polars\npl.col('a').forward_fill() #!"),
        ("shuffled-time-split", "train_test_split(X, stratify=y) #!", "train_test_split(X, shuffle=False) #!"),
        ("shuffled-time-split", "train_test_split(X, shuffle=1) #!", "train_test_split(X, shuffle=False) #!"),
        (
            "shuffled-time-split",
            "from sklearn.model_selection import (\n    KFold,\n)\nKFold(3, shuffle=True) #!\nKFold() #!",
            "from sklearn.model_selection import (\n    KFold,\n    TimeSeriesSplit,\n)\n"
            "TimeSeriesSplit(3) #!\nTimeSeriesSplit() #!",
        ),
        ("same-bar-signal", "df.pos * df.log_ret #!", "df.pos.shift(1) * df.log_ret #!"),
        (
            "same-bar-signal",
            "df['ret'] = df.close / df.open - 1\ndf.pos * df.ret #!",
            "df['ret'] = df.close / df.open - 1\ndf.pos.shift(1) * df.ret #!",
        ),
        ("same-bar-signal", "(df.a > df.b) * df.c.diff() #!", "(df.a > df.b).shift(1) * df.c.diff() #!"),
        (
            "same-bar-signal",
            "r = np.log(p / p.shift())\nw = np.sign(r.rolling(3).sum())\nr.mul(w) #!",
            "r = np.log(p / p.shift())\nw = np.sign(r.rolling(3).sum())\nr.mul(w.shift(1)) #!",
        ),
        (
            "fit-on-held-out",
            "X = tfidf.fit_transform(df.text).toarray() #!\ny = df.label\n" + SPLIT,
            "y = df.label\nX_train, X_test = train_test_split(df.text)\n"
            "X_train = tfidf.fit_transform(X_train).toarray() #!\nX_test = tfidf.transform(X_test).toarray()\n",
        ),
        (
            "fit-on-held-out",
            "X = s.fit(raw).transform(raw) #!\nprint(X)\n" + SPLIT,
            "X_train, X_test = train_test_split(raw)\nX_train = s.fit_transform(X_train) #!\n"
            "X_test = s.transform(X_test)\nX = s.transform(raw)\nprint(X)\n",
        ),
        (
            "fit-on-held-out",
            "s.fit(x_tr.values)\ns.fit_transform(x_va.values) #!\ns.fit(x_te.values).transform(z) #!",
            "s.fit(x_tr.values)\ns.transform(x_va.values) #!\ns.transform(z) #!",
        ),
        (
            "fit-on-future",
            "s.fit(v) #!\nz = s.transform(v)\na, b = z[:-60], z[-60:]",
            "s.fit(v[:-60]) #!\nz = s.transform(v)\na, b = z[:-60], z[-60:]",
        ),
    ],
)
def test_edit(tmp_path, rule, before, after):
    assert repaired(tmp_path, rule, before) == after


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ("backfill", "s.ffill().bfill() #!"),
        ("backfill", "s.rolling(5).mean().bfill() #!"),
        ("backfill", "a.bfill() + b.bfill() #!"),
        ("centred-window", "print 'Python 2'\ns.rolling(5, center=True) #!"),
        ("shuffled-time-split", "train_test_split(X, **options) #!"),
        ("shuffled-time-split", FOLDS + "cross_val_predict(m, X, y, cv=KFold(5)) #!"),
        ("shuffled-time-split", FOLDS + "for a, b in KFold(5).split(X): #!\n    out[b] = m.predict(X[b])"),
        ("shuffled-time-split", "from ours import KFold\nKFold(5) #!"),
        ("same-bar-signal", "w = np.where(p > 0, 1, 0)\nw * p.pct_change() #!"),
        ("same-bar-signal", "df.a * df.b #!"),
        ("same-bar-signal", "df.pos.values * df.ret #!"),
        ("same-bar-signal", "df['ret'] = df.groupby('ticker').close.pct_change()\ndf.pos * df.ret #!"),
        ("same-bar-signal", "for _, row in df.iterrows():\n    total += row['pos'] * row['ret'] #!"),
        ("fit-on-held-out", "X = s.fit_transform(X) #!\nX = pca.fit_transform(X)\n" + SPLIT),
        ("fit-on-held-out", "X = s.fit_transform(raw) #!\nraw.dropna(inplace=True)\n" + SPLIT),
        ("fit-on-held-out", "X = s.fit_transform(raw) #!\nsave(X)\n" + SPLIT),
        ("fit-on-held-out", "X = s.fit_transform(X) #!\nsave(s)\n" + SPLIT),
        ("fit-on-held-out", "X = s.fit_transform(X)[10:] #!\n" + SPLIT),
        ("fit-on-held-out", "X = s.fit_transform(X, labels) #!\n" + SPLIT),
        ("fit-on-held-out", "X = s.fit_transform(X) #!\nX, held_out = train_test_split(X)\nm.fit(X)"),
        ("fit-on-held-out", "z = s.fit_transform(v) #!\na, b, c, d = train_test_split(z, z[:, 0])"),
        ("fit-on-held-out", "s = Scaler().fit(X) #!\nX = s.transform(X)\nprint(s.mean_)\n" + SPLIT),
        ("fit-on-held-out", "s.fit(X_train)\ns = Scaler()\nX_test = s.fit_transform(X_test) #!"),
        ("fit-on-held-out", "a = s.fit_transform(features)\nb = s.fit_transform(outcomes) #!"),
        ("fit-on-future", "z = s.fit_transform(v) #!\nfor t in ts:\n    a, b = z[:t], z[t:]"),
        ("fit-on-future", "z = s.fit_transform(v) #!\nz = z[50:]\na, b = z[:n], z[n:]"),
        ("fit-on-future", "z = s.fit_transform(v) #!\nn = z.argmax()\na, b = z[:n], z[n:]"),
        ("fit-on-future", "z = s.fit_transform(v) #!\nx, y = z[:-1], z[1:]"),
        ("forward-shift", "s.bfill().shift(-1) #!"),
    ],
)
def test_code_is_left_alone_where_the_edit_could_be_wrong(tmp_path, rule, text):
    assert repaired(tmp_path, rule, text) is None


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf# caf\xc3\xa9\r\nif a:\r\n\tx = s.bfill( )  #!\r\n",
        b"# coding: latin-1\nname = '\xe9'\nx = s.bfill()  #!",
    ],
)
def test_encoding_line_ends_and_permissions_survive(tmp_path, content):
    file = tmp_path / "a.py"
    file.write_bytes(content)
    file.chmod(0o750)
    (repair,) = repairs(marked("backfill", "a.py", content.decode("latin-1")), tmp_path)
    assert file.read_bytes() == content
    repair.write()
    assert file.read_bytes() == content.replace(b"bfill", b"ffill")
    assert file.stat().st_mode & 0o777 == 0o750


def test_a_file_that_was_saved_meanwhile_is_not_overwritten(tmp_path):
    file = tmp_path / "a.py"
    file.write_text("s.bfill() #!\n")
    (repair,) = repairs(marked("backfill", "a.py", file.read_text()), tmp_path)
    file.write_text("newer work\n")
    with pytest.raises(KnowableError, match="changed while"):
        repair.write()
    assert file.read_text() == "newer work\n"


def notebook(sources, split=True, **layout):
    output = {"output_type": "stream", "name": "stdout", "text": ['"source": ["é"]\n']}
    cells = [{"cell_type": "markdown", "source": "X = s.fit_transform(X)"}] + [
        {"cell_type": "code", "outputs": [output], "source": source.splitlines(True) if split else source}
        for source in sources
    ]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}, **layout)


@pytest.mark.parametrize(
    "layout",
    [{"indent": 1, "ensure_ascii": False}, {"indent": 2}, {"separators": (",", ":")}, {"indent": 1, "split": False}],
)
def test_a_fix_across_cells_changes_only_their_sources(tmp_path, layout):
    others = ["%%bash\necho 'hi", "", "!pip install x\nif a:\n    %time m.fit(X_train)\nm?"]
    fitting = "%matplotlib inline\ns = Scaler()  # é\nX = s.fit_transform(X) #!"
    before = [fitting, "%%time\n" + SPLIT.strip(), *others]
    moved = "X_train = s.fit_transform(X_train) #!\nX_test = s.transform(X_test)"
    after = ["%matplotlib inline\ns = Scaler()  # é", f"%%time\n{SPLIT}{moved}", *others]
    (tmp_path / "a.ipynb").write_text(notebook(before, **layout), encoding="utf-8")
    (repair,) = repairs(marked("fit-on-held-out", "a.ipynb", fitting, cell=2), tmp_path)
    assert repair.after.decode() == notebook(after, **layout)
    assert "+++ b/a.ipynb:cell 3\n" in repair.diff()
    assert "\n+X_test = s.transform(X_test)\n" in repair.diff()
