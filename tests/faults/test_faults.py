"""The short form. The long one is: python -m benchmarks.faults"""

import pytest

from sentinel_gate.store.cluster import Cluster
from tests.faults import mutants
from tests.faults.injections import FAULTS
from tests.faults.judge import judge
from tests.faults.load import RACES, STORIES, same_key_through_both, same_mcp_call_through_both
from tests.faults.rig import Rig
from tests.faults.trial import race, settle, suffer
from tests.support.deployment import Deployment

SEED = 1


@pytest.mark.timeout(600)
def test_every_invariant_holds_through_every_fault(open_folder):
    # Not the suite's cluster, since this one gets killed.
    with Cluster(open_folder) as cluster, Deployment(cluster, open_folder) as deployment:
        rig = Rig(cluster, deployment)
        race(rig, SEED, times=1)
        suffer(rig, SEED, calls=400, rounds=1, agents=2, rest=0.15)
        settle(rig, hurry=True)
        assert judge(rig) == {}

    happened = rig.ledger.tally()
    expected = [each.__name__ for each in (*FAULTS, *STORIES)]
    expected += ["executed", "held", "denied", "released", "unknown", "through MCP", "intent looked up on arrival"]
    assert [what for what in expected if not happened[what]] == []


def breaks(rig, invariants, stories):
    # A race can fail to overlap on a busy machine.
    for seed in range(15):
        race(rig, seed, times=1, patience=1.5, stories=stories)
        if invariants <= (broken := judge(rig)).keys():
            return broken
    pytest.fail(f"the races broke only {broken}")


@pytest.mark.timeout(600)
def test_invariants_break_without_the_row_locks(postgres, deployment):
    rig = Rig(postgres, deployment, mutants.mutant(deployment.folder, mutants.ROW_LOCKS), workers=0)
    # What stands behind the locks still keeps a call from running twice, at the price of refused requests.
    assert "once" not in breaks(rig, {"permitted", "kept", "answered"}, RACES)


@pytest.mark.timeout(600)
def test_a_call_runs_twice_without_what_stands_behind_the_locks_too(postgres, deployment):
    package = mutants.mutant(deployment.folder, mutants.ROW_LOCKS, mutants.STALENESS_CHECK)
    rig = Rig(postgres, deployment, package, workers=0)
    rig.sql(mutants.DROP_BACKSTOPS)
    assert breaks(rig, {"once"}, (same_key_through_both, same_mcp_call_through_both) * 4)
