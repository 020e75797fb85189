"""The short form. The coverage-guided one is: python -m benchmarks.fuzz"""

from random import Random

import pytest

from tests.fuzz.mutation import damage
from tests.fuzz.targets import all_targets

TARGETS = all_targets()


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_input_breaks_no_property(name):
    target, random = TARGETS[name], Random(name)
    damaged = (damage(random.choice(target.seeds), random, target.seeds) for _ in range(target.tries))
    for data in (target.seeds[0], *damaged):
        try:
            target.check(data)
        except Exception as error:
            error.add_note(f"The input: {data[:3000]!r}")
            raise
