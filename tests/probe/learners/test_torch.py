"""Leaky and corrected twins for PyTorch."""

import os
import subprocess
import sys
from importlib.util import find_spec
from textwrap import dedent
from unittest.mock import patch

import pytest

from traced import check_twins, tables, trace_script, twin

pytestmark = pytest.mark.skipif(find_spec("torch") is None, reason="needs torch")

SERIES = """
import copy
import numpy as np
import pandas as pd
np.random.seed(0)
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, TensorDataset, random_split
units = pd.read_csv("data/sales.csv", parse_dates=["date"], index_col="date")["units"].to_numpy("float32") / 300
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.memory, self.out = nn.LSTM(1, 4, batch_first=True), nn.Linear(4, 1)
    def forward(self, x):
        return self.out(torch.relu(self.memory(x.unsqueeze(-1))[0][:, -1])).squeeze(-1)
def windows(values):
    rows = torch.tensor(values).unfold(0, 8, 1)
    return rows[:, :-1], rows[:, -1]
net, criterion = Net(), nn.MSELoss()
optimiser = torch.optim.SGD(net.parameters(), lr=0.01)
def epoch(loader):
    net.train()
    for x, y in loader:
        optimiser.zero_grad()
        loss = criterion(net(x), y)
        print(loss.item())
        loss.backward()
        optimiser.step()
"""

CASES = {
    "scaling, and a loss written by hand": """
        units = (units - units.mean()) / units.std()  #leaky
        units = (units - units[:250].mean()) / units[:250].std()  #clean
        X, y = windows(units)
        for _ in range(2):
            for chosen in torch.randperm(250).split(100):
                optimiser.zero_grad()
                ((net(X[chosen]) - y[chosen]) ** 2).mean().backward()
                optimiser.step()
        print(np.abs(net(X[250:]).detach().numpy() - y[250:].numpy()).mean())
        """,
    "a random split": """
        X, y = windows(units)
        train, test = random_split(TensorDataset(X, y), [0.8, 0.2])  #leaky
        train, test = TensorDataset(X[:250], y[:250]), TensorDataset(X[250:], y[250:])  #clean
        for _ in range(2):
            epoch(DataLoader(train, batch_size=64, shuffle=True))
        net.eval()
        with torch.no_grad():
            print(sum(criterion(net(x), y).item() for x, y in DataLoader(test, batch_size=32)))
        """,
    "the user's data set": """
        class Windows(Dataset):
            def __init__(self, values):
                self.values = values
            def __len__(self):
                return len(self.values) - 8
            def __getitem__(self, i):
                return torch.tensor(self.values[i + 1 : i + 8]), self.values[i + 7]  #leaky
                return torch.tensor(self.values[i : i + 7]), self.values[i + 7]  #clean
        epoch(DataLoader(Windows(units[:250]), batch_size=64, shuffle=True))
        with torch.no_grad():
            pairs = [(net(x), y) for x, y in DataLoader(Windows(units[250:]), batch_size=32)]
        print(nn.functional.l1_loss(torch.cat([p for p, _ in pairs]), torch.cat([y for _, y in pairs])))
        """,
    "the best epoch": """
        X, y = windows(units)
        best = float("inf")
        for _ in range(3):
            epoch(DataLoader(TensorDataset(X[:200], y[:200]), batch_size=100))
            net.eval()
            loss = criterion(net(X[280:]), y[280:]).item()  #leaky
            loss = criterion(net(X[200:280]), y[200:280]).item()  #clean
            if loss < best:
                best, weights = loss, copy.deepcopy(net.state_dict())
        net.load_state_dict(weights)
        print(criterion(net(X[280:]), y[280:]).item())
        """,
    "a classifier": """
        loans = pd.read_csv("data/loans.csv")
        X, y = torch.FloatTensor(loans[["age", "debt"]].values), torch.LongTensor(loans["default"].to_numpy().copy())
        X = (X - X.mean(0)) / X.std(dim=0)  #leaky
        X = (X - X[:300].mean(0)) / X[:300].std(dim=0)  #clean
        net = nn.Sequential(nn.Linear(2, 4), nn.ReLU(), nn.Linear(4, 2)).to("cpu")
        optimiser, criterion = torch.optim.Adam(net.parameters()), nn.CrossEntropyLoss()
        epoch(DataLoader(TensorDataset(X[:300], y[:300]), batch_size=100, shuffle=True))
        optimiser.zero_grad()
        criterion(net(X[:100]), y[:100]).backward()
        nn.utils.clip_grad_norm_(net.parameters(), 1.0)
        optimiser.step()
        right = 0
        with torch.no_grad():
            for x, label in DataLoader(TensorDataset(X[300:], y[300:]), batch_size=50):
                _, guess = torch.max(net(x).data, 1)
                right += (guess == label).sum().item()
        print(right / 100)
        """,
    "saved weights": """
        X, y = windows(units)
        epoch([(X, y)])  #leaky
        epoch([(X[:250], y[:250])])  #clean
        torch.save(net.state_dict(), "net.pt")
        again = Net()
        again.load_state_dict(torch.load("net.pt"))
        with torch.no_grad():
            print(criterion(again(X[250:]), y[250:]))
        """,
}


@pytest.mark.parametrize("name", CASES)
def test_twins(name):
    check_twins(SERIES + dedent(CASES[name]))


def test_results_are_those_of_a_plain_run(tmp_path):
    script = "import torch; torch.manual_seed(0)\n" + SERIES + twin(CASES["the user's data set"], "clean")[0]
    script += "open(os.environ['WEIGHTS'], 'a').write(str(net.out.weight.tolist()) + '\\n')\n"
    (tmp_path / "data").mkdir()
    (tmp_path / "data/sales.csv").write_text(tables()["data/sales.csv"])
    with patch.dict(os.environ, WEIGHTS=str(tmp_path / "weights")):
        subprocess.run([sys.executable, "-c", "import os\n" + script], cwd=tmp_path, check=True)
        trace_script("import os\n" + script)
    plain, traced = (tmp_path / "weights").read_text().splitlines()
    assert plain == traced


def test_loose_weights_are_unverified():
    body = """
        X, y = windows(units)
        weights = torch.zeros(7, requires_grad=True)
        criterion(X @ weights, y).backward()
        torch.optim.SGD([weights], lr=0.1).step()
        with torch.no_grad():
            print(criterion(X[250:] @ weights, y[250:]))
        """
    assert trace_script(SERIES + dedent(body)).verdict == "unverified"
