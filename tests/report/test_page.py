"""The HTML report, in a real browser."""

import numpy as np
import pandas as pd
import pytest

from workspace import CLEAN, LEAKY, REPOSITORY, knowable, write_files

MARKUP = "<img src=x onerror=alert(1)>"


def page_of(folder, *arguments, output=None):
    file = (output or folder) / "report.html"
    done = knowable("report", "-o", file, *arguments, cwd=folder)
    assert done.returncode == 1, done.stderr
    return file


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return page_of(REPOSITORY / "fixtures/demo", "backtest.py", output=tmp_path_factory.mktemp("demo"))


def test_scores_come_last_and_every_mark_is_drawn(opened, demo):
    page = opened(demo)
    sections = page.locator("section").evaluate_all("all => all.map(each => each.id)")
    assert sections == ["verdict", "findings", "timeline", "protocol", "scores"]
    assert page.locator(".source mark").last.inner_text() == "StandardScaler().fit_transform(X)"
    for kind in ("training", "immature", "gap", "forecast", "beyond"):
        assert page.locator(f"#picture rect.{kind}").last.is_visible()


def test_picking_an_origin_shows_its_ledger(opened, demo):
    page = opened(demo)
    shown, ridge = page.locator("#origin-time"), page.locator("#origin-fits tr", has_text="Ridge")
    assert shown.inner_text() == "2024-06-26"
    assert "2022-01-08 to 2024-06-18" in ridge.inner_text()
    page.click("#next")
    assert "2022-01-08 to 2024-06-19" in ridge.inner_text()
    page.press("#origin", "ArrowRight")
    assert shown.inner_text() == "2024-06-28"
    page.fill("#find", "2024-10")
    assert shown.inner_text() == "2024-10-01"
    assert page.locator("#origin-fits tbody tr").count() == 2
    assert "beyond the origin" in page.locator("#origin-fits tr", has_text="StandardScaler").inner_text()
    page.locator("#picture .row").last.click()
    page.click("#next")
    assert shown.inner_text() == "2024-12-30"


def test_dark_on_screen_is_light_on_paper(opened, demo):
    page, background = opened(demo, color_scheme="dark"), "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(background) != "rgb(255, 255, 255)"
    page.emulate_media(media="print")
    assert page.evaluate(background) == "rgb(255, 255, 255)"
    assert page.locator("#origin-fits").is_visible()
    assert not page.locator("#origin").is_visible()


def test_it_fits_a_phone(opened, demo):
    page = opened(demo, viewport={"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_markup_in_a_column_a_path_or_a_line_stays_text(opened, tmp_path, series):
    column, path = f"</script>{MARKUP}`", f"<!--<script>{MARKUP}.py"
    script = f"""\
import pandas as pd
from sklearn.linear_model import Ridge
y = pd.read_csv("{MARKUP}.csv", parse_dates=["day"], index_col="day")["{column}"]
X = y.rolling(3, center=True, min_periods=1).mean().to_frame()[:-5]  # </code>{MARKUP}
model = type("</script>{MARKUP}", (Ridge,), {{"__module__": "sklearn"}})().fit(X[:99], y.shift(-5)[:99])
print((model.predict(X[110:]) - y.shift(-5)[110:-5]).abs().mean())
"""
    write_files(tmp_path, {path: script, f"{MARKUP}.csv": series.rename(column).to_csv()})
    page = opened(page_of(tmp_path, path))
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert page.inner_text("h1") == path
    assert column in page.inner_text(".finding table")
    assert f"# </code>{MARKUP}" in page.inner_text(".source")
    assert f"</script>{MARKUP}" in page.inner_text("#origin-fits")


def test_ten_thousand_origins_stay_small_and_keep_a_single_leak_in_sight(opened, tmp_path):
    days = pd.bdate_range("1980-01-01", periods=10_002, name="date")
    close = pd.Series(100 * np.exp(np.random.default_rng(0).normal(0, 0.01, len(days)).cumsum()), days, name="close")
    close.mask(close.index == days[4321]).to_csv(tmp_path / "prices.csv")
    (tmp_path / "backtest.py").write_text(CLEAN.replace('["close"].rolling(21)', '["close"].bfill().expanding()'))
    file = page_of(tmp_path, "backtest.py")
    page = opened(file)
    assert file.stat().st_size < 250_000
    assert int(page.get_attribute("#origin", "max")) >= 10_000
    assert page.locator("#picture .row").count() == 24
    assert page.locator("#picture .row:has(.beyond) text").all_text_contents() == [str(days[4321].date())]
    assert page.inner_text("#origin-time") == str(days[4321].date())


def test_the_index_links_to_each_script_s_findings(opened, tmp_path):
    page = opened(page_of(write_files(tmp_path, {"a.py": LEAKY, "b.py": CLEAN, "c.py": LEAKY}), "."))
    page.click("#index a:has-text('c.py')")
    assert "c.py:4" in page.inner_text(".finding:target")
