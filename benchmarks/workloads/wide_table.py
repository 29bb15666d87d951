"""1,000,000 rows by 20 columns: split, scale and fit."""

import os

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

SCALE = int(os.environ.get("SCALE", "1"))

names = [*(f"x{n}" for n in range(20)), "target"]
df = pd.DataFrame(np.random.default_rng(0).normal(size=(1_000_000 * SCALE, 21)), columns=names)
X_train, X_test, y_train, y_test = train_test_split(df.drop(columns="target"), df["target"], random_state=0)
scaler = StandardScaler().fit(X_train)
model = Ridge().fit(scaler.transform(X_train), y_train)
print(model.score(scaler.transform(X_test), y_test))
