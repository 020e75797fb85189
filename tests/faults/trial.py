"""One run: races on a calm deployment, then faults under load, then the judgement."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from random import Random

from tests.faults.clients import Clients
from tests.faults.injections import FAULTS, KINDS, work_goes_on
from tests.faults.load import RACES, STORIES, tell

_LOAD_PATIENCE, _FAULT_PATIENCE = 10, 60
_SETTLING_SECONDS = 120
_UNSETTLED = """
    SELECT id FROM calls WHERE status = 'running'
    UNION ALL SELECT id FROM webhook_deliveries WHERE state = 'pending' LIMIT 1
"""


def race(rig, seed, times, patience=_FAULT_PATIENCE, stories=RACES):
    """Slow commits make the two sides of each race overlap. Nothing has been broken yet."""
    clients, random = Clients(rig, patience), Random(seed)
    with rig.slow_commits():
        for story in stories * times:
            tell(story, clients, random)


def suffer(rig, seed, *, calls, rounds, agents, rest=0.0, told=lambda *_: None):
    """Each fault `rounds` times, in a seeded order, spread over `calls` calls. An agent `rest`s between stories."""
    random, stopping = Random(seed), threading.Event()
    shift = random.randrange(len(KINDS))
    plan = [
        (fault, random.randrange(2), KINDS[(shift + place + turn) % len(KINDS)])
        for place, fault in enumerate(FAULTS)
        for turn in range(rounds)
    ]
    random.shuffle(plan)
    load, aimed = Clients(rig, _LOAD_PATIENCE), Clients(rig, _FAULT_PATIENCE)

    def keep_busy(number):
        own = Random(f"{seed} {number}")
        while True:
            for story in own.sample(STORIES, len(STORIES)):
                if stopping.wait(rest if tell(story, load, own) else 0.1):
                    return

    def await_calls(wanted):
        while rig.ledger.calls < wanted:
            for each in busy:
                if each.done():
                    each.result()
            time.sleep(0.2)

    with ThreadPoolExecutor(agents) as threads:
        busy = [threads.submit(keep_busy, number) for number in range(agents)]
        try:
            for done, (fault, via, kind) in enumerate(plan):
                await_calls(calls * (done + 1) // (len(plan) + 1))
                rig.ledger.calm = False
                fault(aimed, random, via, kind)
                work_goes_on(aimed)
                rig.ledger.events.append(fault.__name__)
                told(fault.__name__, via, kind)
            await_calls(calls)
        finally:
            stopping.set()
    for each in busy:
        each.result()


def settle(rig, *, hurry):
    """Wait for what is under way. With `hurry`, not for the deadlines of calls whose server lost track of them."""
    until = time.monotonic() + _SETTLING_SECONDS
    while rig.sql(_UNSETTLED) and time.monotonic() < until:
        if hurry:
            rig.skip_to_deadlines()
        time.sleep(0.1)
