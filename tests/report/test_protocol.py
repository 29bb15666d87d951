import pandas as pd

WALK = """
from sklearn.linear_model import Ridge
X, label, errors = y.to_frame().to_numpy(), y.shift(-3).to_numpy(), []
for t in range({origins}):
    model = Ridge().fit(X[{train}], label[{train}])
    errors.append(label[t] - model.predict(X[[t]])[0])
print(np.mean(np.abs(errors)))
"""


def facts(report):
    return {fact["name"]: fact["text"] for fact in report["protocol"]["facts"]}


def test_a_fixed_window_that_steps_a_week(reported):
    ledger = {"knowable.toml": '[schedule]\nretrain = "0 0 * * *"\n'}
    report = reported(WALK.format(origins="80, 150, 7", train="t - 73 : t - 3"), ledger)
    assert facts(report).items() >= {
        ("Origins", "10, 2020-03-21 to 2020-05-23"),
        ("Step", "7 days"),
        ("Training window", "Fixed length, rolling forward, 70 rows"),
        ("Overlap", "90.0% of a training window was in the one before"),
        ("Gap", "4 days from the last training row to the origin"),
        ("Horizons", "3 days ahead"),
        ("Retraining", "Every 7 days. Declared schedule: `0 0 * * *`, which gives 10 models over these origins."),
        ("Fits", "10 models"),
        ("Decisions", "10 forecasts"),
    }
    assert report["protocol"]["remarks"] == []
    assert report["protocol"]["versions"]["pandas"] == pd.__version__


def test_two_origins_get_a_remark_and_no_finding(reported):
    report = reported(WALK.format(origins="100, 102", train=": t - 3"))
    assert (report["verdict"], report["findings"]) == ("clean", [])
    assert facts(report)["Training window"] == "Expanding from 2020-01-01, 97 to 98 rows"
    assert "only 2 origins" in report["protocol"]["remarks"][0]


def test_the_ledger_of_an_origin_shows_its_immature_labels(reported):
    timeline = reported(WALK.format(origins="100, 105", train=":t"))["timeline"]
    origin = timeline["origins"][0]
    assert (origin["time"], origin["affected"], origin["outcome"]) == ("2020-04-10", 1, "2020-04-13")
    [fit] = [timeline["fits"][number] for number in origin["late_fits"]]
    assert (fit["rows"], fit["latest_feature"], fit["latest_label"]) == (100, "2020-04-09", "2020-04-12")


def test_the_digest_follows_the_cells_and_not_their_spelling(reported, series):
    def digest(text):
        return reported("\n", {"series.csv": text.encode()})["protocol"]["data"][0]["sha256"]

    plain = digest(series.to_csv())
    assert plain == digest(series.to_csv(lineterminator="\r\n"))
    assert plain != digest(series.mask(series.index == "2020-03-01", 1.0).to_csv())
