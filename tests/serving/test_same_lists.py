"""The SavedModel, the Python API, the commands and the server must agree."""

import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from tests.serving.servers import feed, post
from towerline.cli.main import main
from towerline.errors import InputError, NotFoundError
from towerline.runtime.tensorflow import tf
from towerline.serving import requests
from towerline.serving.open import open_recommender

pytestmark = pytest.mark.xdist_group("serving")


def ids(answer):
    return [slot.item_id for slot in answer.items]


@pytest.fixture
def command(root, client, as_of):
    def run(*words, status=0):
        result = CliRunner().invoke(main, [*map(str, words), "--root", root.store.uri, "--at", as_of.isoformat()])
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture(scope="module")
def saved_model(release):
    return tf.saved_model.load(str(release))


@pytest.mark.parametrize(("surface", "ending"), [("feed", "parquet"), ("next", "csv")])
def test_all_four_ways_give_the_same_lists(
    saved_model, recommender, client, command, users, as_of, tmp_path, surface, ending
):
    asked = [*users[:5], "007"]
    direct = getattr(saved_model, surface)(
        user_id=tf.constant(asked), now=tf.constant([int(as_of.timestamp())], tf.int64)
    )
    expected = [[item.decode() for item in row] for row in direct["item_id"].numpy()]
    assert len({tuple(row) for row in expected}) > 1 and all(len(set(row)) == 10 for row in expected)

    answers = [recommender.recommend(user, surface=surface, at=as_of) for user in asked]
    assert [ids(answer) for answer in answers] == expected
    scores = [[slot.score for slot in answer.items] for answer in answers]
    np.testing.assert_allclose(scores, direct["score"], atol=1e-4)

    fields = {"surface": surface, "at": as_of.isoformat()}
    assert [feed(client, user, **fields) for user in asked] == expected
    batch = post(client, "recommend/batch", requests=[{"user_id": user, **fields} for user in asked])
    assert [[slot["item_id"] for slot in result["items"]] for result in batch["results"]] == expected

    (tmp_path / "users.csv").write_text("\n".join(["user_id", *asked]))
    output = tmp_path / f"lists.{ending}"
    command("recommend", "--users-file", tmp_path / "users.csv", "--surface", surface, "--output", output)
    rows = pq.read_table(output).to_pylist() if ending == "parquet" else csv.DictReader(output.read_text().splitlines())
    assert [(row["user_id"], row["item_id"], int(row["rank"])) for row in rows] == [
        (user, item, rank) for user, row in zip(asked, expected, strict=True) for rank, item in enumerate(row, 1)
    ]


def test_a_request_is_answered_the_same_alone_and_among_others(recommender, users, items, as_of):
    category = recommender.release.describe(items[:1])[0].categories[0]
    variants = [
        {},
        {"k": 150},
        {"k": 3, "offset": 4},
        {"history": items[-30:]},
        {"history": [{"item_id": items[-1], "event": "rating", "value": 5}]},
        {"exclude": items[::2]},
        {"allow": items[-40:]},
        {"category": category},
        {"interests": [category], "attributes": {"country": "PT"}, "age": 30},
        {"diversity": 0.05, "freshness": 0.01},
        {"exploration": 0.5, "seed": 7},
        {"surface": "next"},
        {"surface": "next", "item_id": items[3]},
    ]
    asked = [requests.Recommend(user_id=user, at=as_of, **fields) for fields in variants for user in (users[1], None)]
    asked += [requests.Similar(item_id=items[0], by="tower", metric=metric, at=as_of) for metric in ("dot", "cosine")]
    asked += [requests.Rank(user_id=users[2], items=items[-count:], at=as_of) for count in (5, 50)]
    for request, together in zip(asked, recommender.answer(asked), strict=True):
        assert ids(together) == ids(recommender.answer([request])[0]), request


def test_concurrent_requests_each_get_their_own_answer(recommender, client, users, as_of):
    with ThreadPoolExecutor(16) as pool:
        lists = list(pool.map(lambda user: feed(client, user, at=as_of.isoformat()), users[:48]))
    assert lists == [ids(answer) for _, answer in recommender.recommend_each(users[:48], at=as_of)]


def test_every_other_signature_agrees_between_python_and_http(recommender, client, users, items, as_of):
    user, at = users[0], as_of.isoformat()
    top = ids(recommender.recommend(user, at=at))
    for by in ("content", "tower"):
        similar = ids(recommender.similar(top[0], by=by, at=at))
        assert len(similar) == 10 and top[0] not in similar
        assert [slot["item_id"] for slot in post(client, "similar", item_id=top[0], by=by, at=at)["items"]] == similar
    ranked = post(client, "rank", user_id=user, items=["no such item", *reversed(top)], at=at)
    assert ([slot["item_id"] for slot in ranked["items"]], ranked["unknown"]) == (top, ["no such item"])
    neighbours = [neighbour.user_id for neighbour in recommender.similar_users(user, k=6).users]
    assert [
        each["user_id"] for each in post(client, "similar-users", user_id=user, k=3, offset=3)["users"]
    ] == neighbours[3:]
    assert post(client, "user-vector", user_id=user, at=at)["feed"] == recommender.user_vector(user, at=at).feed
    assert post(client, "item-vector", item_id=items[0])["vector"] == recommender.item_vector(items[0]).vector


def test_an_explanation_adds_up_to_the_feed_score(recommender, client, command, users, as_of):
    [first] = recommender.recommend(users[0], k=1, at=as_of).items
    why = json.loads(command("explain", "--user", users[0], "--item", first.item_id, "--json"))
    assert why["score"] == pytest.approx(first.score, abs=1e-3)
    assert why["base"] + sum(signal["contribution"] for signal in why["signals"]) == pytest.approx(
        first.score, abs=1e-3
    )
    assert (
        post(client, "explain", user_id=users[0], item_id=first.item_id, at=as_of.isoformat())["signals"]
        == why["signals"]
    )
    text = command("explain", "--user", users[0], "--item", first.item_id)
    assert why["signals"][0]["name"] in text and why["because"][0]["item_id"] in text


def test_similar_prints_csv_to_a_pipe(recommender, command, items, as_of):
    rows = csv.DictReader(io.StringIO(command("similar", "--item", items[5], "-k", 4)))
    assert [row["item_id"] for row in rows] == ids(recommender.similar(items[5], k=4, at=as_of))


def test_all_users_get_a_list(recommender, command, tmp_path):
    command("recommend", "--all-users", "-k", 1, "--output", tmp_path / "all.parquet")
    assert pq.read_table(tmp_path / "all.parquet")["user_id"].to_pylist() == list(recommender.users())


def test_filters_reach_the_graph(recommender, users, as_of):
    def listed(**fields):
        return ids(recommender.recommend(users[3], at=as_of, **fields))

    top = listed()
    assert listed(k=5, offset=5) == top[5:]
    assert listed(allow=top[2:5]) == top[2:5]
    assert listed(allow=[]) == []
    assert not {*top[:2]} & {*listed(exclude=top[:1], history=top[1:2])}
    last = recommender.release.describe(top)[-1]
    narrowed = recommender.release.describe(listed(language=last.language, category=last.categories[0]))
    assert narrowed and all(
        item.language == last.language and last.categories[0] in item.categories for item in narrowed
    )


def test_an_unknown_item_is_not_found_everywhere(recommender, client, command):
    for ask in (
        lambda: recommender.similar("ghost"),
        lambda: recommender.explain(None, "ghost"),
        lambda: recommender.item_vector("ghost"),
        lambda: recommender.recommend(surface="next", item_id="ghost"),
    ):
        with pytest.raises(NotFoundError, match="no item 'ghost'"):
            ask()
    assert client.post("/v1/similar", json={"item_id": "ghost"}).status_code == 404
    assert "no item 'ghost'" in command("similar", "--item", "ghost", status=2)


def test_bad_usage_is_refused_with_its_cause(recommender, command, tmp_path):
    assert "one of --user" in command("recommend", status=2)
    assert "k: " in command("recommend", "--user", "u", "-k", 0, status=2)
    assert ".csv or .parquet" in command("recommend", "--user", "u", "--output", tmp_path / "out.xlsx", status=2)
    with pytest.raises(NotFoundError, match="has no release"):
        open_recommender(tmp_path)
    with pytest.raises(InputError, match="exlude"):
        recommender.recommend("u", exlude=["a"])


def test_approximate_candidates_go_through_the_same_graph(recommender, release, users, items, as_of, monkeypatch):
    monkeypatch.setattr("towerline.serving.release.CANDIDATES", len(items) * 3 // 4)
    approximate = open_recommender(release, approximate=["dot", "euclidean"])
    call, given = approximate.release.call, set()

    def noting(signature, inputs):
        if "candidates" in inputs:
            given.add(signature)
        return call(signature, inputs)

    monkeypatch.setattr(approximate.release, "call", noting)
    asked = [requests.Recommend(user_id=user, surface=s, at=as_of) for user in users[:10] for s in ("feed", "next")]
    asked += [requests.Similar(item_id=item, by="tower", metric="euclidean", at=as_of) for item in items[:10]]
    pairs = zip(approximate.answer(asked), recommender.answer(asked), strict=True)
    assert np.mean([len({*ids(near)} & {*ids(exact)}) for near, exact in pairs]) >= 9.5
    assert given == {"feed", "next", "similar_by_tower"}
    worst = ids(recommender.rank(users[0], items[-200:], at=as_of))[-3:]
    assert ids(approximate.recommend(users[0], allow=worst, at=as_of)) == worst
