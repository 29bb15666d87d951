import pytest

from knowable.behaviour import Arg, Call, Does
from knowable.config import find_config
from knowable.errors import KnowableError
from workspace import write_files


def config_of(folder, text):
    return find_config(write_files(folder, {"knowable.toml": text}))


def test_the_nearest_file_that_speaks_of_us_is_used(tmp_path):
    files = {
        "pyproject.toml": '\ufeff[tool.knowable]\r\nfollow = ["ta"]\r\n[tool.knowable.schedule]\r\nsteps = 7\r\n',
        "a/pyproject.toml": '[project]\ndependencies = ["knowable"]',
        "a/b/run.py": "",
    }
    config = find_config(write_files(tmp_path, files) / "a/b/run.py")
    assert (config.root, config.follow, config.ledger_table) == (tmp_path, ("ta",), {"schedule": {"steps": 7}})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("exlude = []", "unknown key `exlude`; did you mean `exclude`?"),
        ("[source.a]", "did you mean `sources`?"),
        ('exclude = "old"', "bad value for `exclude`: Expected `array`"),
        ('exclude = ["!"]', "bad pattern in `exclude`"),
        ('ignore = ["centered-window"]', "did you mean `centred-window`?"),
        ('severity.backfill = "fatal"', "`error` or `warning`"),
        ('[[overrides]]\npath = ["a"]', "`overrides.path`; did you mean `paths`?"),
        ('[[overrides]]\nignore = ["all"]', "missing required field `paths`"),
        ('library."a.b".does = "shfit"', "did you mean `shift`?"),
        ('library."a.b".like = "sklearn.StandardScalar"', "did you mean `sklearn.StandardScaler`?"),
        ('library."a.b" = { does = "shift", amount = { postion = 1 } }', "did you mean `position`?"),
        ('library."a.b".direction = 1', "needs `does` or `like`"),
        ('library.b.does = "shift"', "needs its package"),
        ("a = = 1", "not valid TOML"),
        ("follow = []".encode("utf-16"), "not UTF-8"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(KnowableError, match=r"knowable\.toml") as raised:
        config_of(tmp_path, text)
    assert message in str(raised.value)


def test_later_overrides_win(tmp_path):
    config = config_of(
        tmp_path,
        """
        ignore = ["overlap"]
        severity = { lookahead = "warning", backfill = "error" }
        overrides = [
            { paths = ["research/"], ignore = ["all"] },
            { paths = ["research/live_*.py"], select = ["backfill", "shared-entity"], severity.all = "warning" },
        ]
        """,
    )
    rules = [("backfill", "lookahead"), ("forward-shift", "lookahead"), ("shared-entity", "overlap")]

    def severities(path):
        return [config.severity(rule, kind, "error", tmp_path / path) for rule, kind in rules]

    assert severities("run.py") == ["error", "warning", None]
    assert severities("research/a/idea.py") == [None, None, None]
    assert severities("research/live_a.py") == ["warning", None, "warning"]


def test_library_entries_join_the_table(tmp_path):
    table = config_of(
        tmp_path,
        """
        [library]
        "desk.signals.lag" = { does = "shift", amount = { position = 1, keyword = "n", default = 1 } }
        "desk.Winsoriser" = { like = "sklearn.preprocessing.StandardScaler" }
        "pandas.Frame.smooth" = { does = "whole", cause = "two_sided_filter" }
        """,
    ).table
    assert table["desk.lag"] == Call(Does.SHIFT, amount=Arg(1, "n", 1))
    assert table["desk.Winsoriser"] == table["sklearn.StandardScaler"]
    assert table["pandas.Frame.smooth"].cause == "two_sided_filter"
