"""The rules: from what was measured to checks that pass, fail or stay undecided."""

from collections.abc import Iterator

from towerline.gate.config import GateConfig, Rule
from towerline.gate.evaluation import Comparison, Evaluation
from towerline.gate.verdict import Check, Outcome

MAX_BROKEN_LISTS = 0.01
MIN_VARIETY = 0.5
# Towers that are not shown to beat random fail only once they are shown to be less than this many times as good.
LEAST_USEFUL_LIFT = 2
# The share of plain co-visitation's gain from taste that a feed must have too, and more if it trails trending.
TASTE_SHARE, TRAILING_TASTE_SHARE = 0.25, 0.75


def personalized(evaluation: Evaluation, config: GateConfig, *, stale_champion: bool = False) -> list[Check]:
    """Every rule for a personalized candidate. The champion's rules apply only if it was scored."""
    if not evaluation.users:
        return [Check(rule="lists", outcome="undecided", detail="No user engaged with anything in the gate's window.")]
    return list(_personalized(evaluation, config, config.stale_margin if stale_champion else 0))


def _personalized(evaluation: Evaluation, config: GateConfig, least_margin: float) -> Iterator[Check]:
    compared = evaluation.comparisons
    yield _valid_lists(evaluation)
    yield _not_worse("trending", "The feed", "trending", compared["trending"], config.margin, config)
    yield _not_worse("content", "The feed", "the content model", compared["content"], config.margin, config)
    if "champion" in compared:
        margin, next_margin = max(config.margin, least_margin), max(config.next_margin, least_margin)
        yield _not_worse("champion", "The feed", "the champion", compared["champion"], margin, config)
        yield _not_worse("champion_next", "`next`", "the champion's", compared["champion_next"], next_margin, config)
    yield _beats_random("towers", "Retrieval by the towers alone", compared["towers"], config)
    yield _beats_random("next", "`next`", compared["next"], config)
    yield _varied(evaluation.variety)
    yield _follows_taste(compared, config)


def content(evaluation: Evaluation, config: GateConfig, *, newcomer_served: bool) -> list[Check]:
    """The content release's own checks. Only the first needs no events."""
    served = "gives a list" if newcomer_served else "gives no list, so no item is eligible,"
    checks = [
        Check(
            rule="content_lists", outcome=_outcome(newcomer_served), detail=f"The content model {served} to a new user."
        )
    ]
    if compared := evaluation.comparisons.get("content_random"):
        checks.append(_not_worse("content_random", "The content model", "random", compared, config.margin, config))
    return checks


def stops(check: Check, config: GateConfig) -> bool:
    """Whether this check keeps a personalized candidate from being released."""
    refused = check.outcome == "failed" or (check.outcome == "undecided" and config.undecided == "fail")
    return refused and check.rule not in config.advisory


def _not_worse(rule: str, ours: str, theirs: str, compared: Comparison, margin: float, config: GateConfig) -> Check:
    if thin := _thin(rule, f"{ours} cannot be compared with {theirs}", compared, config):
        return thin
    gap, allowed = compared.difference, -margin * compared.theirs
    if gap.low >= allowed:
        passed, finding = True, "is better than" if gap.low > 0 else f"is within {margin:.0%} of"
    elif gap.mean < allowed and gap.high < 0:
        passed, finding = False, f"is more than {margin:.0%} worse than"
    elif config.burden == "shown_worse":
        passed, finding = True, f"is not shown to be more than {margin:.0%} worse than"
    else:
        passed, finding = False, f"is not shown to be within {margin:.0%} of"
    detail = f"{ours} {finding} {theirs}: NDCG@{config.k} {_figures(compared)}."
    return Check(rule=rule, outcome=_outcome(passed), detail=detail)


def _beats_random(rule: Rule, ours: str, compared: Comparison, config: GateConfig) -> Check:
    if thin := _thin(rule, f"{ours} cannot be compared with random on items that it trained on", compared, config):
        return thin
    outcome: Outcome
    if compared.difference.low > 0:
        outcome, finding = "passed", "beats random"
    elif compared.difference.high < (LEAST_USEFUL_LIFT - 1) * compared.theirs:
        outcome, finding = "failed", "does not beat random"
    else:
        outcome, finding = "undecided", "may or may not beat random"
    detail = f"{ours} {finding} on items that it trained on: NDCG@100 {_figures(compared)}."
    return Check(rule=rule, outcome=outcome, detail=detail)


def _valid_lists(evaluation: Evaluation) -> Check:
    share = evaluation.broken_lists
    detail = f"{share:.1%} of feeds repeat an item or are empty." if share else "No feed repeats an item or is empty."
    return Check(rule="lists", outcome=_outcome(share <= MAX_BROKEN_LISTS), detail=detail)


def _varied(variety: float | None) -> Check:
    if variety is None:
        return Check(rule="variety", outcome="undecided", detail="Too few users or items to compare users' feeds.")
    passed = variety >= MIN_VARIETY
    finding = "Users get their own feeds" if passed else "Users get one and the same feed"
    detail = f"{finding}: {variety:.0%} of pairs differ in more than what each has seen."
    return Check(rule="variety", outcome=_outcome(passed), detail=detail)


def _follows_taste(compared: dict[str, Comparison], config: GateConfig) -> Check:
    """A model fitted on mixed-up users can still match trending. It shows in lists that suit others just as well."""
    yardstick, feed = compared["own_covisited"], compared["own_feed"]
    if thin := _thin("taste", "Users' own feeds cannot be compared with each other's", feed, config):
        return thin
    ours, theirs = feed.difference, yardstick.difference
    if compared["trending"].difference.mean < 0:
        short = ours.mean < TRAILING_TASTE_SHARE * theirs.mean
    else:
        short = ours.mean < TASTE_SHARE * theirs.mean and ours.high < theirs.mean
    passed = not (short and theirs.low > 0)
    finding = "Feeds follow taste as far as the log shows it" if passed else "Feeds miss the tastes that the log shows"
    detail = (
        f"{finding}: users' own against other users', NDCG@100 {_figures(feed)}; "
        f"plain co-visitation gains {yardstick.difference.mean:+.3f}."
    )
    return Check(rule="taste", outcome=_outcome(passed), detail=detail)


def _thin(rule: str, subject: str, compared: Comparison, config: GateConfig) -> Check | None:
    if compared.hits >= config.min_hits:
        return None
    detail = f"{subject}: {compared.hits} of {compared.users} users found anything, and {config.min_hits} are needed."
    return Check(rule=rule, outcome="undecided", detail=detail)


def _figures(compared: Comparison) -> str:
    gap = compared.difference
    return (
        f"{compared.ours:.3f} against {compared.theirs:.3f} on {compared.users:,} users "
        f"(difference {gap.low:+.3f} to {gap.high:+.3f})"
    )


def _outcome(passed: bool) -> Outcome:
    return "passed" if passed else "failed"
