import numpy as np
import pytest

from towerline.errors import InputError
from towerline.text import vectors
from towerline.text.encoder import Encoder

TITLES = [f"{topic} {number}" for topic in ("red wine tasting", "electric car battery") for number in range(5)]


def encoder_of(inputs):
    return Encoder.read(inputs.text / "encoder")


def test_tfidf_brings_shared_words_together(embedded):
    rows = vectors.read(embedded([*TITLES, ""], encoder="tfidf", tfidf_dimension=2)[0].text)
    assert rows.shape == (11, 2)
    assert rows[0] @ rows[1] > 0.9 > 0.3 > rows[0] @ rows[6]
    assert not rows[10].any()


def test_tfidf_takes_a_single_item(embedded):
    np.testing.assert_allclose(np.abs(vectors.read(embedded(["a"], encoder="tfidf")[0].text)), [[1]])


def test_tfidf_is_fitted_again_only_when_the_catalogue_has_moved_on(embedded):
    first, _ = embedded(TITLES, encoder="tfidf")
    grown, metrics = embedded([*TITLES, "white wine"], encoder="tfidf", previous=first)
    assert (encoder_of(grown), metrics["texts_embedded"]) == (encoder_of(first), 1)
    moved, _ = embedded(["new words", "other things", TITLES[0]], encoder="tfidf", previous=first)
    assert encoder_of(moved) != encoder_of(first)


def test_a_refresh_keeps_the_encoder_whatever_the_config(embedded):
    first, _ = embedded(TITLES, encoder="tfidf")
    second, _ = embedded(["red wine", TITLES[7]], encoder="none", previous=first, keep=True)
    assert encoder_of(second) == encoder_of(first)
    np.testing.assert_array_equal(vectors.read(second.text)[1], vectors.read(first.text)[7])


@pytest.mark.parametrize("reuse", [False, True])
def test_items_can_be_read_in_an_earlier_encoders_space(embedded, reuse):
    earlier, _ = embedded(TITLES, encoder="tfidf")
    now, _ = embedded(TITLES[::-1], encoder="none")
    rows = vectors.under(earlier.text / "encoder", now, [earlier.text] if reuse else [])
    np.testing.assert_allclose(rows, vectors.read(earlier.text)[::-1], atol=1e-6)


def test_supplied_vectors_and_chunks_are_preferred_to_text(embedded):
    chunks = [("item-001", 0, 100, [1, 0]), ("item-001", 80, 150, [0, 1]), ("item-000", 0, 5, [1, 0])]
    inputs, _ = embedded(TITLES[:3], given=[[3, 4], None, None], chunks=[*chunks, ("withdrawn", 0, 5, [1, 1])])
    expected = [[0.6, 0.8], np.array([90, 60]) / np.hypot(90, 60), [0, 0]]
    np.testing.assert_allclose(vectors.read(inputs.text), expected, atol=1e-6)


def test_a_refresh_refuses_vectors_of_another_length(embedded):
    first, _ = embedded(["a"], given=[[1, 0]])
    with pytest.raises(InputError, match="'item-000' has 3 numbers where 2 are expected"):
        embedded(["a"], given=[[1, 0, 0]], previous=first, keep=True)


@pytest.mark.parametrize("titles", [[None, " "], []])
def test_a_catalogue_without_text_needs_no_encoder(embedded, titles):
    assert vectors.read(embedded(titles)[0].text).shape == (len(titles), 0)


@pytest.mark.parametrize(("encoder", "message"), [("supplied", "no item has an embedding"), ("tfidf", "has a word")])
def test_an_encoder_without_its_input_is_refused(embedded, encoder, message):
    with pytest.raises(InputError, match=message):
        embedded(["?!"], encoder=encoder)
