"""The fault test at length: python -m benchmarks.faults [--calls N] [--seed N] [--without SAFEGUARD ...]

Exits 1 if an invariant was broken, which with --without is the point.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from sentinel_gate.store.cluster import Cluster
from tests.faults import mutants
from tests.faults.injections import FAULTS
from tests.faults.judge import INVARIANTS, judge
from tests.faults.rig import Rig
from tests.faults.trial import race, settle, suffer
from tests.support.deployment import Deployment

SAFEGUARDS = {
    "conversation-lock": mutants.CONVERSATION_LOCK,
    "row-locks": mutants.ROW_LOCKS,
    "staleness-check": mutants.STALENESS_CHECK,
    "flushed-commits": mutants.FLUSHED_COMMITS,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3, help="how often each fault strikes; 0 for the races alone")
    parser.add_argument("--agents", type=int, default=6)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--without", nargs="+", default=[], choices=SAFEGUARDS, help="run a copy that lacks these")
    parser.add_argument("--drop-backstops", action="store_true", help="and the constraints behind the locks")
    given, began = parser.parse_args(), time.monotonic()

    def told(fault: str, via: int, kind: str) -> None:
        print(
            f"{time.monotonic() - began:5.0f} s {rig.ledger.calls:6} calls  {fault} (server {via}, {kind})", flush=True
        )

    with tempfile.TemporaryDirectory(prefix="sentinel-faults-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        package = given.without and mutants.mutant(folder, *(SAFEGUARDS[each] for each in given.without))
        with Cluster(folder) as cluster, Deployment(cluster, folder) as deployment:
            rig = Rig(cluster, deployment, package)
            if given.drop_backstops:
                rig.sql(mutants.DROP_BACKSTOPS)
            race(rig, given.seed, times=10, patience=5 if given.without else 60)
            if given.rounds:
                suffer(rig, given.seed, calls=given.calls, rounds=given.rounds, agents=given.agents, told=told)
            settle(rig, hurry=bool(given.without))
            broken = judge(rig)
            records = len(deployment.records())
            ends = deployment.sql("SELECT status, count(*) FROM calls GROUP BY 1 ORDER BY 2 DESC")

    ledger, tally = rig.ledger, rig.ledger.tally()
    runs = sum(len(errand.ran_at) for errand in ledger.errands.values())
    print(f"\n{ledger.calls:,} calls answered, {tally['through MCP']:,} of them through MCP;", end=" ")
    print(f"{tally['unanswered']:,} requests unanswered; {sum(tally[each.__name__] for each in FAULTS)} faults")
    print(f"{runs:,} executions, {len(ledger.deliveries):,} webhook deliveries, {records:,} records")
    print("Calls as they ended:", ", ".join(f"{row['count']:,} {row['status']}" for row in ends), end="\n\n")
    for name, invariant in INVARIANTS.items():
        found = broken.get(name, [])
        print(f"{f'BROKEN {len(found)} times' if found else 'held':17} {invariant}")
        for what in found[:3]:
            print(f"{'':19} {what[:200]}")
    return bool(broken)


if __name__ == "__main__":
    sys.exit(main())
