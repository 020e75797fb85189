import random

import pytest

from sentinel_gate.detect._loading import SHIPPED
from sentinel_gate.detect._network import Network


@pytest.fixture
def first_pass():
    return Network(SHIPPED / "first-pass.onnx")


def test_a_row_scores_the_same_in_any_batch(first_pass):
    rng = random.Random(0)
    rows = [rng.choices(range(4, 30_000), k=rng.choice((1, 2, 9, 10, 40, 150))) for _ in range(200)]
    batched = list(first_pass.run_batched(rows))
    assert sorted(index for index, _ in batched) == list(range(len(rows)))
    for index, logits in batched:
        assert logits == pytest.approx(first_pass.run([rows[index]])[0], abs=1e-3)


def test_short_rows_are_not_padded_to_the_length_of_a_long_one(first_pass, monkeypatch):
    run, shapes = first_pass.run, []

    def recorded(rows):
        shapes.append((len(rows), max(map(len, rows))))
        return run(rows)

    monkeypatch.setattr(first_pass, "run", recorded)
    list(first_pass.run_batched([[9] * 90, *([9] * length for length in (4, 5, 6, 7))]))
    assert shapes == [(4, 7), (1, 90)]
