"""Learners' calls that matter only when a script is run."""

from knowable.behaviour import Arg, Call, Does, Table, entries

# With an axis, a transformer treats each column on its own.
EACH_COLUMN = Arg(None, None, 0)

TABLE: Table = {
    **entries(
        "sklearn",
        "StandardScaler MinMaxScaler MaxAbsScaler RobustScaler QuantileTransformer PowerTransformer "
        "KBinsDiscretizer Imputer SimpleImputer",
        Call(Does.TRANSFORMER, axis=EACH_COLUMN),
    ),
    **entries("sklearn", "OrdinalEncoder LabelEncoder Binarizer", Call(Does.STATELESS, axis=EACH_COLUMN)),
    **entries(
        "sklearn",
        "FrozenEstimator CalibratedClassifierCV TransformedTargetRegressor MultiOutputRegressor MultiOutputClassifier "
        "OneVsRestClassifier OneVsOneClassifier RegressorChain ClassifierChain TunedThresholdClassifierCV",
        Call(Does.MODEL),
    ),
    **entries("Estimator", "make_future_dataframe", Call(Does.TRANSFORM)),
    **entries("Estimator", "from_formula", Call(Does.MODEL, data=Arg(1, "data"))),
    **entries("numpy", "poly1d", Call(Does.MODEL)),
}
