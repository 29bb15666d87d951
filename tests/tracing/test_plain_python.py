"""Shadows survive the ways in which Python moves numbers about. Each case defines `side(t)`, the position at bar t."""

import pytest

from traced import trace_script

HEAD = """
import numpy as np
import pandas as pd
p = pd.read_csv("data/bars.csv")["Close"].tolist()
"""
TAIL = """
print(sum(side(t) * (p[t + 1] / p[t] - 1) for t in range(5, 60)))
"""
CASES = {
    "closure": "def make(k):\n    return lambda t: 1 if p[t + k] > p[t] else 0\nside = make(K)",
    "keywords and stars": "def sign(*, a, b=0): return int(a > b)\n"
    "def pair(*x): return sign(**{'a': x[0], 'b': x[1]})\n"
    "def side(t): return pair(*[p[t + K], p[t]])",
    "dict of lists": "from collections import defaultdict\nd = defaultdict(list)\nfor t in range(1, 70):\n"
    "    d['up'].append(p[t + K] > p[t])\ndef side(t): return d['up'][t - 1]",
    "property": "class Bar:\n    def __init__(self, t): self.t = t\n    @property\n"
    "    def up(self): return p[self.t + K] > p[self.t]\ndef side(t): return Bar(t).up",
    "named tuple": "from collections import namedtuple\nPair = namedtuple('Pair', 'a b')\n"
    "def side(t):\n    pair = Pair(p[t + K], p[t])\n    return pair.a > pair.b",
    "generator": "def sides():\n    for t in range(70):\n        yield t, np.sign(p[abs(t + K)] - p[t])\n"
    "table = dict(sides())\ndef side(t): return table.get(t, 0)",
    "while and nonlocal": "def side(t):\n    up = 0\n    def look():\n        nonlocal up\n        up = 1\n"
    "    while p[t + K] > p[t] and not up:\n        look()\n    return up",
    "match": "def side(t):\n    match p[t + K] > p[t]:\n        case True:\n            return 1\n    return 0",
    "walrus and try": "def side(t):\n    try:\n        if (gap := p[t + K] - p[t]) > 0:\n            {}['x']\n"
    "    except KeyError:\n        pass\n    return max(-1, min(1, gap))",
    "sorted and map": "def side(t):\n    low, high = sorted(map(float, (p[t + K], p[t])))\n"
    "    return (high - low) > 0.5",
    "decorator and cache": "import functools\n@functools.lru_cache(None)\ndef move(t): return p[t + K] - p[t]\n"
    "def side(t): return move(t) > 0 and move(t) < 9",
    "strings as signals": "def call(t): return 'buy' if p[t + K] > p[t] else 'sell'\n"
    "def side(t): return {'buy': 1, 'sell': -1}[call(t)]",
    "a global that a function sets": "state = 0\ndef update(t):\n    global state\n    if p[t + K] > p[t]:\n"
    "        state = 1\n    else:\n        state = 0\ndef side(t):\n    update(t)\n    return state",
    "a function that a branch chose": "def long(): return 1\ndef flat(): return 0\n"
    "def side(t):\n    rule = long if p[t + K] > p[t] else flat\n    return rule()",
    "a running list of flags": "flags = [0] * 70\nfor t in range(1, 69):\n    if p[t + K] > p[t]:\n"
    "        flags[t] = 1\ndef side(t): return flags[t]",
    "enumerate and reversed": "ups = {}\nfor t, price in reversed(list(enumerate(p[:70]))):\n"
    "    ups[t] = p[abs(t + K)] > price\ndef side(t): return ups[t]",
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(("offset", "verdict"), [(1, "leaks"), (-1, "clean")])
def test_a_peek_is_followed_and_a_lag_is_clean(name, offset, verdict):
    assert trace_script(f"{HEAD}K = {offset}\n{CASES[name]}{TAIL}").verdict == verdict
