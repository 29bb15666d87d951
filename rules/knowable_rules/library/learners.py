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
    **entries(
        "sklearn",
        "validation_curve learning_curve permutation_test_score",
        Call(Does.CROSS_VALIDATE, data=Arg(1, "X"), labels=Arg(2, "y"), folds=Arg(None, "cv")),
    ),
    **entries("Estimator", "make_future_dataframe", Call(Does.TRANSFORM)),
    **entries("Estimator", "from_formula", Call(Does.MODEL, data=Arg(1, "data"))),
    **entries("numpy", "poly1d", Call(Does.MODEL)),
    **entries("torch", "int bool half type_as requires_grad asarray nan_to_num pin_memory", Call(Does.COPY)),
    **entries(
        "torch",
        "neg log1p expm1 sin cos floor ceil clip maximum minimum gelu silu elu leaky_relu softplus dropout",
        Call(Does.ROW_WISE),
    ),
    **entries("torch", "ne logical_and logical_or logical_not", Call(Does.ROW_WISE, yields="signal")),
    **entries("torch", "one_hot normalize", Call(Does.MIX_COLUMNS)),
    **entries(
        "torch",
        "t ravel reshape_as expand expand_as repeat flip roll narrow index_select gather split chunk unbind",
        Call(Does.RESHAPE),
    ),
    **entries("torch", "concat concatenate vstack hstack column_stack", Call(Does.CONCAT)),
    **entries("torch", "amin amax norm any all", Call(Does.REDUCE, axis=Arg(1, "dim"))),
    **entries(
        "torch",
        "isnan isfinite empty empty_like new_zeros arange randperm set_grad_enabled inference_mode "
        "clip_grad_norm_ clip_grad_value_",
        Call(Does.META),
    ),
    **entries("torch", "Subset ConcatDataset", Call(Does.DATASET, data=Arg(0, "dataset"))),
    **entries(
        "torch",
        "huber_loss binary_cross_entropy_with_logits",
        Call(Does.SCORE, data=Arg(0, "input"), labels=Arg(1, "target")),
    ),
    **entries("torch", "save", Call(Does.SAVE, data=Arg(0, "obj"), target=Arg(1, "f"))),
    **entries("torch", "load", Call(Does.LOAD, target=Arg(0, "f"))),
}
