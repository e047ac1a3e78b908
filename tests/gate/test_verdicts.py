from datetime import timedelta

import pytest

from tests.gate import stand_in
from tests.gate.stand_in import AS_OF, DAY, GATE_START, judged
from towerline.gate import rules
from towerline.gate.config import GateConfig
from towerline.gate.evaluation import Comparison, Estimate
from towerline.state.log import Log

pytestmark = pytest.mark.xdist_group("gate-verdicts")
SKIPPED = {"kind": "content", "skipped": "too little data"}


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return Log.load(stand_in.build(tmp_path_factory.mktemp("tastes")))


@pytest.fixture
def model(tmp_path):
    return lambda *ways, **card: stand_in.weights(tmp_path / str(len(list(tmp_path.iterdir()))), *ways, **card)


def outcomes(verdict, outcome):
    return {check.rule for check in verdict.checks if check.outcome == outcome}


def test_a_healthy_first_model_is_judged_and_passes(log, model):
    verdict, evaluation = judged(log, model())
    assert verdict.kind == "personalized"
    assert outcomes(verdict, "passed") == {"lists", "trending", "content", "towers", "next", "variety", "taste"}
    assert verdict.metrics["feed_ndcg"] > verdict.metrics["trending_ndcg"] > verdict.metrics["random_ndcg"]
    assert evaluation.windows == [(GATE_START + n * DAY, GATE_START + (n + 1) * DAY) for n in range(3)]
    assert evaluation.impression_auc.low > 0.6


def test_cohorts_divide_the_users(log, model):
    cohorts = judged(log, model())[1].cohorts
    lists = {name: scores["feed"].lists for name, scores in cohorts.items()}
    assert lists["cold users"] + lists["sparse users"] + lists["warm users"] == lists["all"]
    assert lists["language: en"] + lists["language: pt"] == lists["all"] - 1
    assert cohorts["new items"]["trending"].recall[100] == 0 < cohorts["all"]["trending"].recall[100]
    assert cohorts["all"]["feed"].lift > cohorts["all"]["random"].lift == 1


@pytest.mark.parametrize(
    ("ways", "rule"),
    [
        ({"feed": "chance"}, "trending"),
        ({"feed": "inverted"}, "trending"),
        ({"feed": "empty"}, "lists"),
        ({"feed": "popular"}, "variety"),
        ({"feed": "tasteless", "retrieval": "tasteless"}, "taste"),
        ({"retrieval": "chance"}, "towers"),
        ({"next": "inverted"}, "next"),
    ],
)
def test_a_faulty_first_model_falls_back_to_content(log, model, ways, rule):
    verdict, _ = judged(log, model(ways))
    assert verdict.kind == "content"
    assert rule in outcomes(verdict, "failed")
    assert next(check.detail for check in verdict.checks if check.rule == rule) in verdict.reasons


def test_taste_is_not_demanded_where_the_log_shows_none(log, model):
    verdict, _ = judged(log, model(dict.fromkeys(["feed", "retrieval", "covisited"], "tasteless")))
    assert verdict.kind == "personalized", verdict.reasons


def test_an_advisory_rule_is_reported_and_does_not_stop(log, model):
    verdict, _ = judged(log, model({"retrieval": "chance"}), advisory=["towers"])
    assert (verdict.kind, outcomes(verdict, "failed")) == ("personalized", {"towers"})


@pytest.mark.parametrize(("scorer", "rule"), [("feed", "champion"), ("next", "champion_next")])
def test_a_candidate_worse_than_the_champion_releases_nothing(log, model, scorer, rule):
    verdict, _ = judged(log, model({scorer: "half blind"}), champion=model())
    assert verdict.kind == "none"
    assert rule in outcomes(verdict, "failed")


def test_an_equal_candidate_replaces_the_champion(log, model):
    verdict, _ = judged(log, model(), champion=model())
    assert verdict.kind == "personalized"
    assert {"champion", "champion_next"} <= outcomes(verdict, "passed")


def test_a_stale_champion_yields_to_a_slightly_worse_candidate(log, model):
    candidate, strict = model({"feed": "blurred"}), {"margin": 0, "confidence": 0.5}
    assert judged(log, candidate, champion=model(), **strict)[0].kind == "none"
    stale = model(trained_through=AS_OF - 8 * DAY)
    assert judged(log, candidate, champion=stale, **strict)[0].kind == "personalized"


def test_the_champion_is_not_scored_on_events_that_it_learned_from(log, model):
    _, partly = judged(log, model(), champion=model(ranker_until=GATE_START + timedelta(hours=25)))
    _, last_window = judged(log, model(gate_start=AS_OF - DAY))
    assert partly.cohorts["all"]["champion"].lists == last_window.cohorts["all"]["feed"].lists
    verdict, wholly = judged(log, model(), champion=model(towers_until=AS_OF))
    assert "champion" not in wholly.cohorts["all"]
    assert (verdict.kind, outcomes(verdict, "undecided")) == ("personalized", {"champion"})


@pytest.mark.parametrize("lost", ["weights.json", "ways.json"])
def test_a_champion_that_will_not_load_yields_only_to_a_passing_candidate(log, model, lost):
    champion = model()
    (champion / lost).write_text("{")
    for candidate, kind in ((model(), "personalized"), (model({"feed": "chance"}), "none")):
        verdict, _ = judged(log, candidate, champion=champion)
        assert verdict.kind == kind
        assert any("could not be loaded" in reason for reason in verdict.reasons)


def test_a_skipped_candidate_gives_content_but_never_over_personalized_weights(log, model):
    skipped = model(**SKIPPED)
    verdict, evaluation = judged(log, skipped)
    assert verdict.kind == "content"
    assert "too little data" in verdict.reasons[0]
    assert list(evaluation.cohorts["all"]) == ["trending", "content", "random"]
    assert judged(log, skipped, champion=model(**SKIPPED))[0].kind == "content"
    assert judged(log, skipped, champion=model())[0].kind == "none"
    assert judged(log, skipped, problem="checksum mismatch")[0].kind == "none"


@pytest.mark.parametrize(("way", "rule"), [("empty", "content_lists"), ("inverted", "content_random")])
def test_a_content_release_has_checks_of_its_own(log, model, way, rule):
    verdict, _ = judged(log, model({"content": way}, **SKIPPED))
    assert verdict.kind == "none"
    assert rule in outcomes(verdict, "failed")


@pytest.mark.parametrize("gate_start", [AS_OF - timedelta(minutes=80), AS_OF - timedelta(minutes=1)])
def test_thin_evidence_is_stated_and_follows_the_setting(log, model, gate_start):
    candidate = model(gate_start=gate_start)
    verdict, _ = judged(log, candidate)
    assert verdict.kind == "personalized"
    assert outcomes(verdict, "undecided")
    assert {check.detail for check in verdict.checks if check.outcome == "undecided"} <= set(verdict.reasons)
    assert judged(log, candidate, undecided="fail")[0].kind == "content"


def test_the_sample_of_users_is_capped_and_seeded(log, model):
    candidate = model()
    first, again, other = (judged(log, candidate, max_users=100, max_windows=2, seed=seed)[1] for seed in (1, 1, 2))
    assert first == again != other
    assert (len(first.windows), 98 <= first.cohorts["all"]["feed"].lists <= 100) == (2, True)


@pytest.mark.parametrize(
    ("low", "mean", "high", "shown_worse", "shown_not_worse"),
    [
        (-0.04, -0.02, -0.01, "passed", "passed"),
        (-0.20, -0.08, +0.04, "passed", "failed"),
        (-0.06, -0.04, -0.02, "passed", "failed"),
        (-0.11, -0.06, -0.01, "failed", "failed"),
    ],
)
def test_the_burden_of_proof_settles_a_wide_interval(log, model, low, mean, high, shown_worse, shown_not_worse):
    evaluation = judged(log, model(), max_users=10)[1]
    gap = Estimate(mean=mean, low=low, high=high)
    evaluation.comparisons["trending"] = Comparison(ours=1 + mean, theirs=1, difference=gap, users=100, hits=100)
    for burden, expected in (("shown_worse", shown_worse), ("shown_not_worse", shown_not_worse)):
        checks = rules.personalized(evaluation, GateConfig(burden=burden))
        assert next(check.outcome for check in checks if check.rule == "trending") == expected
