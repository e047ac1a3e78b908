import re
import shutil
from html.parser import HTMLParser

import pytest
from playwright.sync_api import sync_playwright

from tests.gate import stand_in
from towerline.learning.record import Record
from towerline.report import charts
from towerline.report.run import run
from towerline.state.log import Log
from towerline.tables.summary import Summary

pytestmark = pytest.mark.xdist_group("report")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def tastes(tmp_path_factory):
    return stand_in.build(tmp_path_factory.mktemp("tastes"))


@pytest.fixture
def report_on(tastes, tmp_path):
    def report(weights, *, champion=None, problem=None, **context):
        verdict, evaluation = stand_in.judged(Log.load(tastes), weights, champion=champion, problem=problem)
        verdict.write(tmp_path)
        evaluation.write(tmp_path)
        return run(tastes, weights, tmp_path, **context), verdict, evaluation

    return report


@pytest.fixture
def full(tastes, report_on, tmp_path):
    """A report with every section."""
    weights = stand_in.weights(tmp_path / "candidate")
    for part in ("towers", "ranker"):
        record = Record(reliance={"item_age": 0.7, "tower": 0.3}, candidate_recall=0.85)
        record.add(1, 5.0)
        record.add(2, 4.0, 4.5)
        (weights / part).mkdir()
        record.write(weights / part)
    summary = Summary.read(tastes.snapshot)
    summary.model_copy(update={"items": summary.items * 2, "events_by_kind": {"share": 9}}).write(tmp_path)
    earlier = {3: report_on(weights)[1]}
    champion = stand_in.weights(tmp_path / "champion")
    return report_on(weights, champion=champion, previous=tmp_path, releases=earlier, step_seconds={"ingest": 12.3})


def test_the_page_opens_with_the_verdict_and_holds_the_figures(full):
    report, verdict, _ = full
    text = Page(report.html).text
    assert all(0 < text.index(reason) < text.index("Rules") for reason in verdict.reasons)
    for figure in ("Champion", "cold users", "language: pt", "item age", "85%", "12.3 s", "-50.0%", "-100.0%"):
        assert figure in text
    assert f"{verdict.metrics['feed_ndcg']:.3f}" in text
    assert f"| Candidate | {verdict.metrics['feed_ndcg']:.3f} |" in report.markdown
    assert report.html.count("<polyline") == 6


def test_titles_stay_text_and_no_user_is_named(full):
    report, _, evaluation = full
    page = Page(report.html)
    assert stand_in.MARKUP in page.text
    assert not page.tags & {"script", "link", "img"}
    assert not page.attributes & {"src", "href"}
    assert "reader-" not in report.html + report.markdown + evaluation.model_dump_json()


def test_a_reason_stays_text_in_markdown(report_on, tmp_path):
    report, *_ = report_on(stand_in.weights(tmp_path / "candidate"), problem=f"a\n\n# {stand_in.MARKUP}")
    (row,) = [line for line in report.markdown.splitlines() if line.startswith("| champion")]
    assert "alert(1)" in row
    assert re.findall(r"[<>*\[\]|]", row) == ["|"] * 4


def test_classification_data_counts_every_pair(full):
    report, _, evaluation = full
    data, feed = report.classification, evaluation.cohorts["all"]["feed"]
    (found, missed), (wrong, rest) = data.matrix
    assert (found + wrong, found + missed + wrong + rest) == (10 * feed.lists, stand_in.ITEMS * feed.lists)
    assert (data.tpr[10], data.fpr[10], data.thresholds[10]) == (found / (found + missed), wrong / (wrong + rest), 0.1)
    assert data.tpr[10] > 5 * data.fpr[10]


def test_a_rejected_run_gets_a_report(report_on, tmp_path):
    candidate, champion = stand_in.weights(tmp_path / "a", {"feed": "chance"}), stand_in.weights(tmp_path / "b")
    report, *_ = report_on(candidate, champion=champion)
    for text in (Page(report.html).text, report.markdown):
        assert "Nothing passed the gate" in text
        assert "worse than trending" in text


@pytest.mark.parametrize("judged_users", [True, False])
def test_a_skipped_run_gets_a_report(report_on, tmp_path, judged_users):
    weights = stand_in.weights(tmp_path / "candidate", kind="content", skipped="too little data")
    if not judged_users:
        (weights / "slices.json").unlink()
    report, *_ = report_on(weights)
    assert "too little data" in report.html
    assert "too little data" in report.markdown
    assert (report.classification is not None) == judged_users


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_fits_a_phone_and_fetches_nothing(full):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        events = []
        for name in ("request", "dialog", "console"):
            page.on(name, lambda event: events.append(event))
        page.set_content(full[0].html)
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") == width
    assert not events


@pytest.mark.parametrize("values", [[0], [0.0123, 0.3], [4.1, 4.1], [-3, 1e6]])
def test_an_axis_holds_its_values(values):
    axis = charts.Axis.around(values)
    assert all(0 <= axis.at(value) <= 100 for value in values)
    assert 2 <= len(axis.ticks) <= 7
