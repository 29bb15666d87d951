"""Learners outside scikit-learn, and backtesting frameworks."""

from knowable.behaviour import Arg, Call, Does, Table, entries
from knowable.flows import Cause

ENDOG = Arg(0, "endog")
DIM = Arg(1, "dim")
TABLE_AND_LABEL = Call(Does.DATASET, data=Arg(0, "data"), labels=Arg(1, "label"))
LOSS = Call(Does.SCORE, data=Arg(0, "input"), labels=Arg(1, "target"))

TABLE: Table = {
    **entries(
        "statsmodels",
        "OLS WLS GLS GLSAR GLM RLM Logit Probit MNLogit Poisson NegativeBinomial QuantReg",
        Call(Does.MODEL, data=Arg(1, "exog"), labels=ENDOG),
    ),
    **entries("statsmodels", "ols wls gls glm rlm logit probit quantreg", Call(Does.MODEL, data=Arg(1, "data"))),
    **entries(
        "statsmodels",
        "ARIMA ARMA AR AutoReg ARDL SARIMAX VAR VARMAX VECM UnobservedComponents DynamicFactor ETSModel ThetaModel "
        "ExponentialSmoothing SimpleExpSmoothing Holt MarkovRegression MarkovAutoregression",
        Call(Does.MODEL, data=ENDOG),
    ),
    **entries("statsmodels", "RollingOLS RollingWLS RecursiveLS", Call(Does.PREFIX)),
    **entries("statsmodels", "rmse mse meanabs", Call(Does.SCORE, data=Arg(1, "x2"), labels=Arg(0, "x1"))),
    # A peak is known to be one only from the rows after it.
    **entries("scipy", "argrelextrema argrelmax argrelmin find_peaks", Call(Does.REDUCE, cause=Cause.TWO_SIDED_FILTER)),
    **entries("arch", "arch_model", Call(Does.MODEL, data=Arg(0, "y"))),
    **entries("pmdarima", "auto_arima", Call(Does.FIT, data=Arg(0, "y"))),
    **entries("prophet", "Prophet", Call(Does.MODEL)),
    **entries("fbprophet", "Prophet", Call(Does.MODEL)),
    # Decoding a hidden state reads the whole sequence that it is given.
    **entries(
        "hmmlearn",
        "GaussianHMM GMMHMM MultinomialHMM CategoricalHMM PoissonHMM",
        Call(Does.MODEL, direction=0, cause=Cause.TWO_SIDED_FILTER),
    ),
    **entries("lightgbm", "LGBMClassifier LGBMRegressor LGBMRanker", Call(Does.MODEL)),
    **entries("lightgbm", "Dataset", TABLE_AND_LABEL),
    **entries("lightgbm", "train", Call(Does.FIT, data=Arg(1, "train_set"), evaluation=Arg(3, "valid_sets"))),
    **entries(
        "lightgbm",
        "cv",
        Call(Does.CROSS_VALIDATE, data=Arg(1, "train_set"), folds=Arg(3, "folds"), shuffle=Arg(None, "shuffle", True)),
    ),
    **entries("xgboost", "XGBClassifier XGBRegressor XGBRanker XGBRFClassifier XGBRFRegressor", Call(Does.MODEL)),
    **entries("xgboost", "DMatrix QuantileDMatrix", TABLE_AND_LABEL),
    **entries("xgboost", "train", Call(Does.FIT, data=Arg(1, "dtrain"), evaluation=Arg(3, "evals"))),
    **entries(
        "xgboost",
        "cv",
        Call(Does.CROSS_VALIDATE, data=Arg(1, "dtrain"), folds=Arg(None, "folds"), shuffle=Arg(None, "shuffle", True)),
    ),
    **entries("catboost", "CatBoost CatBoostClassifier CatBoostRegressor CatBoostRanker", Call(Does.MODEL)),
    **entries("catboost", "Pool", TABLE_AND_LABEL),
    **entries(
        "torch",
        "tensor as_tensor from_numpy Tensor FloatTensor DoubleTensor LongTensor Variable "
        "to cpu cuda detach clone contiguous numpy float double long type item tolist",
        Call(Does.COPY),
    ),
    **entries("torch", "add sub mul div exp log sqrt tanh sigmoid relu clamp round", Call(Does.ROW_WISE)),
    **entries("torch", "abs pow square", Call(Does.ROW_WISE, yields="magnitude")),
    **entries("torch", "sign where eq gt lt ge le", Call(Does.ROW_WISE, yields="signal")),
    **entries("torch", "softmax log_softmax", Call(Does.MIX_COLUMNS)),
    **entries("torch", "view view_as reshape squeeze unsqueeze flatten permute transpose unfold", Call(Does.RESHAPE)),
    **entries("torch", "cat stack", Call(Does.CONCAT, axis=Arg(1, "dim", 0))),
    **entries("torch", "sum mean", Call(Does.REDUCE, axis=DIM, yields="total")),
    **entries("torch", "std var min max median", Call(Does.REDUCE, axis=DIM)),
    **entries("torch", "argmin argmax", Call(Does.REDUCE, axis=DIM, yields="choice")),
    **entries("torch", "cumsum cumprod", Call(Does.PREFIX, axis=DIM, yields="total")),
    **entries("torch", "matmul mm", Call(Does.PRODUCT)),
    **entries("torch", "size dim numel zeros ones zeros_like ones_like manual_seed no_grad device", Call(Does.META)),
    **entries("torch", "randn rand randint", Call(Does.GENERATE)),
    **entries("torch", "TensorDataset DataLoader", Call(Does.DATASET, data=Arg(0, "dataset"), labels=Arg(1))),
    **entries("torch", "random_split", Call(Does.SPLIT, data=Arg(0, "dataset"), shuffle=Arg(None, None, True))),
    **entries("torch", "Module Sequential Linear LSTM GRU RNN", Call(Does.MODEL)),
    **entries("torch", "mse_loss l1_loss smooth_l1_loss cross_entropy nll_loss binary_cross_entropy", LOSS),
    **entries("fix_yahoo_finance", "download", Call(Does.LOAD)),
    **entries("nsepy", "get_history", Call(Does.LOAD)),
    **entries("vectorbt", "from_signals from_orders", Call(Does.TRADE, data=Arg(1, "entries"))),
    **entries("vectorbtpro", "from_signals from_orders", Call(Does.TRADE, data=Arg(1, "entries"))),
    **entries("bt", "WeighTarget SelectWhere", Call(Does.TRADE, data=Arg(0))),
    **entries("zipline", "order order_value order_percent order_target order_target_percent", Call(Does.TRADE)),
    # The order methods that strategies inherit.
    **entries("backtesting", "buy sell", Call(Does.TRADE)),
    **entries(
        "backtrader",
        "buy sell close buy_bracket sell_bracket order_target_size order_target_value order_target_percent",
        Call(Does.TRADE),
    ),
}

for package in ("keras", "tensorflow"):
    TABLE |= {
        **entries(package, "Sequential Model load_model KerasClassifier KerasRegressor", Call(Does.MODEL)),
        **entries(package, "Tokenizer TextVectorization Normalization", Call(Does.TRANSFORMER)),
        **entries(package, "to_categorical", Call(Does.CATEGORIES)),
        **entries(package, "pad_sequences", Call(Does.MIX_COLUMNS)),
        **entries(package, "convert_to_tensor constant", Call(Does.COPY)),
        **entries(package, "TimeseriesGenerator", Call(Does.DATASET, data=Arg(0, "data"), labels=Arg(1, "targets"))),
    }
