"""scikit-learn, and the methods that every learner shares with it."""

from knowable.behaviour import Arg, Call, Does, Table, entries

X = Arg(0, "X")
Y = Arg(1, "y")

TABLE: Table = {
    **entries("Estimator", "fit partial_fit", Call(Does.FIT, data=X, labels=Y, evaluation=Arg(None, "eval_set"))),
    **entries("Estimator", "transform inverse_transform", Call(Does.TRANSFORM, data=X)),
    **entries("Estimator", "fit_transform fit_predict", Call(Does.FIT_TRANSFORM, data=X, labels=Y)),
    **entries("Estimator", "fit_resample fit_sample", Call(Does.RESAMPLE, data=X, labels=Y)),
    **entries(
        "Estimator",
        "predict predict_proba predict_log_proba decision_function",
        Call(Does.PREDICT, data=X),
    ),
    **entries("Estimator", "forecast get_forecast", Call(Does.FORECAST, amount=Arg(0, "steps", 1))),
    **entries("Estimator", "score evaluate", Call(Does.EVALUATE, data=X, labels=Y)),
    **entries("Estimator", "split", Call(Does.SPLIT, data=X)),
    **entries(
        "sklearn",
        "StandardScaler MinMaxScaler MaxAbsScaler RobustScaler QuantileTransformer PowerTransformer "
        "SimpleImputer KNNImputer IterativeImputer PCA SelectKBest",
        Call(Does.TRANSFORMER),
    ),
    **entries(
        "sklearn",
        "OneHotEncoder OrdinalEncoder LabelEncoder LabelBinarizer MultiLabelBinarizer Normalizer Binarizer "
        "PolynomialFeatures FunctionTransformer HashingVectorizer DictVectorizer FeatureHasher",
        Call(Does.STATELESS),
    ),
    **entries(
        "sklearn",
        "scale minmax_scale maxabs_scale robust_scale quantile_transform power_transform",
        Call(Does.WHOLE, data=X, axis=Arg(None, "axis", 0)),
    ),
    **entries("sklearn", "normalize", Call(Does.MIX_COLUMNS, data=X)),
    **entries("sklearn", "Pipeline make_pipeline ColumnTransformer make_column_transformer", Call(Does.PIPELINE)),
    **entries("sklearn", "GridSearchCV RandomizedSearchCV", Call(Does.SEARCH, folds=Arg(None, "cv"))),
    **entries("sklearn", "KFold StratifiedKFold", Call(Does.FOLDS, shuffle=Arg(None, "shuffle", False))),
    **entries("sklearn", "ShuffleSplit StratifiedShuffleSplit", Call(Does.FOLDS, shuffle=Arg(None, None, True))),
    **entries("sklearn", "TimeSeriesSplit", Call(Does.FOLDS)),
    **entries("sklearn", "train_test_split", Call(Does.SPLIT, shuffle=Arg(None, "shuffle", True))),
    **entries(
        "sklearn",
        "cross_val_score cross_validate cross_val_predict",
        Call(Does.CROSS_VALIDATE, data=Arg(1, "X"), labels=Arg(2, "y"), folds=Arg(None, "cv")),
    ),
    **entries("sklearn", "shuffle", Call(Does.SELECT, shuffle=Arg(None, None, True))),
    **entries("sklearn", "resample", Call(Does.RESAMPLE)),
    **entries(
        "sklearn",
        "mean_squared_error root_mean_squared_error mean_absolute_error mean_absolute_percentage_error "
        "median_absolute_error mean_squared_log_error mean_pinball_loss max_error r2_score explained_variance_score "
        "accuracy_score balanced_accuracy_score f1_score fbeta_score precision_score recall_score roc_auc_score "
        "average_precision_score log_loss brier_score_loss matthews_corrcoef cohen_kappa_score confusion_matrix "
        "classification_report roc_curve precision_recall_curve precision_recall_fscore_support",
        Call(Does.SCORE, data=Arg(1, "y_pred"), labels=Arg(0, "y_true")),
    ),
}
