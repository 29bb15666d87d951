"""scikit-learn, the packages that extend it, and the methods that every learner shares with it."""

from knowable.behaviour import Arg, Call, Does, Table, entries

X = Arg(0, "X")
Y = Arg(1, "y")
ALWAYS = Arg(None, None, True)

TABLE: Table = {
    **entries("Estimator", "fit partial_fit", Call(Does.FIT, data=X, labels=Y, evaluation=Arg(None, "eval_set"))),
    **entries(
        "Estimator",
        "fit_generator train_on_batch",
        Call(Does.FIT, data=Arg(0, "x"), labels=Y, evaluation=Arg(None, "validation_data")),
    ),
    **entries("Estimator", "fit_on_texts adapt", Call(Does.FIT, data=Arg(0, "data"))),
    **entries("Estimator", "transform inverse_transform", Call(Does.TRANSFORM, data=X)),
    **entries("Estimator", "texts_to_sequences texts_to_matrix", Call(Does.TRANSFORM, data=Arg(0, "texts"))),
    **entries("Estimator", "fit_transform fit_predict", Call(Does.FIT_TRANSFORM, data=X, labels=Y)),
    **entries("Estimator", "fit_resample fit_sample", Call(Does.RESAMPLE, data=X, labels=Y)),
    **entries(
        "Estimator",
        "predict predict_proba predict_log_proba decision_function predict_classes predict_on_batch score_samples "
        "predict_generator",
        Call(Does.PREDICT, data=X),
    ),
    **entries("Estimator", "forecast get_forecast", Call(Does.FORECAST, amount=Arg(0, "steps", 1))),
    **entries("Estimator", "score evaluate", Call(Does.EVALUATE, data=X, labels=Y)),
    **entries("Estimator", "split", Call(Does.SPLIT, data=X)),
    **entries(
        "sklearn",
        "StandardScaler MinMaxScaler MaxAbsScaler RobustScaler QuantileTransformer PowerTransformer KernelCenterer "
        "KBinsDiscretizer SplineTransformer TargetEncoder Imputer SimpleImputer KNNImputer IterativeImputer "
        "PCA IncrementalPCA KernelPCA SparsePCA MiniBatchSparsePCA RandomizedPCA TruncatedSVD FastICA NMF MiniBatchNMF "
        "FactorAnalysis DictionaryLearning MiniBatchDictionaryLearning LatentDirichletAllocation "
        "NeighborhoodComponentsAnalysis TSNE Isomap MDS LocallyLinearEmbedding SpectralEmbedding Nystroem "
        "BernoulliRBM RandomTreesEmbedding FeatureAgglomeration KNeighborsTransformer RadiusNeighborsTransformer "
        "SelectKBest SelectPercentile SelectFpr SelectFdr SelectFwe GenericUnivariateSelect SelectFromModel "
        "RFE RFECV SequentialFeatureSelector VarianceThreshold CountVectorizer TfidfVectorizer TfidfTransformer "
        "KMeans MiniBatchKMeans BisectingKMeans Birch DBSCAN HDBSCAN OPTICS MeanShift AffinityPropagation "
        "AgglomerativeClustering SpectralClustering GaussianMixture BayesianGaussianMixture",
        Call(Does.TRANSFORMER),
    ),
    **entries(
        "sklearn",
        "OneHotEncoder OrdinalEncoder LabelEncoder LabelBinarizer MultiLabelBinarizer Normalizer Binarizer "
        "PolynomialFeatures FunctionTransformer HashingVectorizer DictVectorizer FeatureHasher MissingIndicator "
        "GaussianRandomProjection SparseRandomProjection RBFSampler AdditiveChi2Sampler SkewedChi2Sampler "
        "PolynomialCountSketch",
        Call(Does.STATELESS),
    ),
    **entries(
        "sklearn",
        "LinearRegression LogisticRegression LogisticRegressionCV Ridge RidgeCV RidgeClassifier RidgeClassifierCV "
        "Lasso LassoCV LassoLars LassoLarsCV LassoLarsIC Lars LarsCV ElasticNet ElasticNetCV BayesianRidge "
        "ARDRegression HuberRegressor RANSACRegressor TheilSenRegressor QuantileRegressor PoissonRegressor "
        "GammaRegressor TweedieRegressor SGDClassifier SGDRegressor Perceptron PassiveAggressiveClassifier "
        "PassiveAggressiveRegressor KernelRidge SVC SVR LinearSVC LinearSVR NuSVC NuSVR "
        "DecisionTreeClassifier DecisionTreeRegressor ExtraTreeClassifier ExtraTreeRegressor "
        "RandomForestClassifier RandomForestRegressor ExtraTreesClassifier ExtraTreesRegressor "
        "GradientBoostingClassifier GradientBoostingRegressor HistGradientBoostingClassifier "
        "HistGradientBoostingRegressor AdaBoostClassifier AdaBoostRegressor BaggingClassifier BaggingRegressor "
        "VotingClassifier VotingRegressor StackingClassifier StackingRegressor KNeighborsClassifier "
        "KNeighborsRegressor GaussianNB MultinomialNB BernoulliNB ComplementNB CategoricalNB MLPClassifier "
        "MLPRegressor GaussianProcessClassifier GaussianProcessRegressor LinearDiscriminantAnalysis "
        "QuadraticDiscriminantAnalysis PLSRegression DummyClassifier DummyRegressor",
        Call(Does.MODEL),
    ),
    **entries(
        "sklearn",
        "scale minmax_scale maxabs_scale robust_scale quantile_transform power_transform",
        Call(Does.WHOLE, data=X, axis=Arg(None, "axis", 0)),
    ),
    **entries("sklearn", "f_classif f_regression chi2 mutual_info_classif mutual_info_regression", Call(Does.REDUCE)),
    **entries("sklearn", "normalize", Call(Does.MIX_COLUMNS, data=X)),
    **entries("sklearn", "label_binarize", Call(Does.CATEGORIES)),
    **entries("sklearn", "clone", Call(Does.COPY)),
    **entries(
        "sklearn",
        "Pipeline make_pipeline ColumnTransformer make_column_transformer FeatureUnion make_union",
        Call(Does.PIPELINE),
    ),
    **entries(
        "sklearn",
        "GridSearchCV RandomizedSearchCV HalvingGridSearchCV HalvingRandomSearchCV",
        Call(Does.SEARCH, folds=Arg(None, "cv")),
    ),
    **entries("skopt", "BayesSearchCV", Call(Does.SEARCH, folds=Arg(None, "cv"))),
    **entries(
        "sklearn",
        "KFold StratifiedKFold GroupKFold StratifiedGroupKFold",
        Call(Does.FOLDS, shuffle=Arg(None, "shuffle", False)),
    ),
    **entries(
        "sklearn",
        "ShuffleSplit StratifiedShuffleSplit RepeatedKFold RepeatedStratifiedKFold",
        Call(Does.FOLDS, shuffle=ALWAYS),
    ),
    **entries("sklearn", "LeaveOneOut LeavePOut LeaveOneGroupOut GroupShuffleSplit", Call(Does.FOLDS)),
    **entries("sklearn", "TimeSeriesSplit", Call(Does.FOLDS, amount=Arg(None, "gap", 0))),
    **entries("sklearn", "train_test_split", Call(Does.SPLIT, shuffle=Arg(None, "shuffle", True))),
    **entries(
        "sklearn",
        "cross_val_score cross_validate cross_val_predict",
        Call(Does.CROSS_VALIDATE, data=Arg(1, "X"), labels=Arg(2, "y"), folds=Arg(None, "cv")),
    ),
    **entries("sklearn", "shuffle", Call(Does.SELECT, shuffle=ALWAYS)),
    **entries("sklearn", "resample", Call(Does.RESAMPLE)),
    **entries(
        "sklearn",
        "mean_squared_error root_mean_squared_error mean_absolute_error mean_absolute_percentage_error "
        "median_absolute_error mean_squared_log_error mean_pinball_loss max_error r2_score explained_variance_score "
        "accuracy_score balanced_accuracy_score f1_score fbeta_score precision_score recall_score roc_auc_score "
        "average_precision_score log_loss brier_score_loss matthews_corrcoef cohen_kappa_score confusion_matrix "
        "classification_report roc_curve precision_recall_curve precision_recall_fscore_support "
        "root_mean_squared_log_error jaccard_score jaccard_similarity_score hamming_loss zero_one_loss hinge_loss",
        Call(Does.SCORE, data=Arg(1, "y_pred"), labels=Arg(0, "y_true")),
    ),
    **entries(
        "sklearn",
        "load_iris load_wine load_digits load_diabetes load_breast_cancer load_boston load_linnerud load_files "
        "fetch_openml fetch_california_housing fetch_covtype fetch_20newsgroups fetch_20newsgroups_vectorized "
        "fetch_lfw_people fetch_olivetti_faces fetch_kddcup99 fetch_rcv1 fetch_mldata load_svmlight_file",
        Call(Does.LOAD),
    ),
    **entries(
        "sklearn",
        "make_classification make_regression make_blobs make_moons make_circles make_friedman1 make_hastie_10_2",
        Call(Does.GENERATE),
    ),
    **entries(
        "imblearn",
        "SMOTE SMOTENC SMOTEN ADASYN BorderlineSMOTE KMeansSMOTE SVMSMOTE RandomOverSampler SMOTEENN SMOTETomek",
        Call(Does.RESAMPLER),
    ),
    # Under-samplers only drop rows, so they never put one row on both sides of a split.
    **entries(
        "imblearn",
        "RandomUnderSampler NearMiss TomekLinks EditedNearestNeighbours RepeatedEditedNearestNeighbours AllKNN "
        "CondensedNearestNeighbour OneSidedSelection NeighbourhoodCleaningRule InstanceHardnessThreshold",
        Call(Does.RESAMPLER, yields="choice"),
    ),
    **entries("imblearn", "Pipeline make_pipeline", Call(Does.PIPELINE)),
    **entries(
        "category_encoders",
        "TargetEncoder LeaveOneOutEncoder CatBoostEncoder JamesSteinEncoder MEstimateEncoder WOEEncoder "
        "GLMMEncoder QuantileEncoder CountEncoder",
        Call(Does.TRANSFORMER),
    ),
    **entries(
        "category_encoders",
        "OneHotEncoder OrdinalEncoder BinaryEncoder BaseNEncoder HashingEncoder",
        Call(Does.STATELESS),
    ),
    **entries("umap", "UMAP", Call(Does.TRANSFORMER)),
    **entries("boruta", "BorutaPy", Call(Does.TRANSFORMER)),
    **entries("mlxtend", "SequentialFeatureSelector ExhaustiveFeatureSelector", Call(Does.TRANSFORMER)),
}
