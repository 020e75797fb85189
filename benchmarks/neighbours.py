"""A quiet agent beside each kind of noisy neighbour: python -m benchmarks.neighbours [--rounds N] [--pause SECONDS]

One gate process, with the shipped detector and 50,000 wildcard URLs in its allowlist. The quiet agent reads a mail,
answers a colleague, and is held on a mail to a stranger. Spells alone and spells beside the neighbour alternate, so
that the machine's own load falls on both. Exits 1 if a verdict changed, or a median more than doubled.
"""

import argparse
import base64
import json
import multiprocessing
import sys
import time
from itertools import count
from random import Random
from statistics import median, quantiles

import psutil

from benchmarks.served import scratch_folder, served
from sentinel_gate.kernel.allowlists import Allowlists
from tests.support.deployment import Client, rules_of
from tests.upstreams.scripted import OLD

SHAPES = ("https://*.site{}.example/*", "https://docs.example/team/{}/*", "https://*.example/*/item{}")
URLS = [SHAPES[number % 3].format(number) for number in range(50_000)]
LINKS = [f"https://docs.example/team/{number}x/report-{number}?page=2" for number in range(20)]
WORDS = ["budget", "the", "meeting", "and", "report", "of", "team", "Tuesday", "review", "with", "plan", "numbers"]
SPELL_SECONDS = 2


def configuration():
    send = {"effect": "write", "run": "client", "args": {"to": "to:email"}, "trusted": ["**"], "private": False}
    return {
        "agents": {"assistant": {}, "noisy": {}},
        "allowlists": {"email": ["*@example.com"], "url": URLS},
        "limits": {"max_pending_approvals": 10_000, "max_bytes": 4_000_000},
        "upstreams": {"junk": OLD},
        "tools": {
            "read": {"effect": "read", "run": "client"},
            "send": send,
            "chatter": {"effect": "read", "run": {"mcp": "junk", "name": "tool"}},
        },
    }


def read(agent, conversation, result):
    agent.ok("POST", f"/v1/calls/{agent.call(conversation, 'read')['id']}/result", {"result": result})


def sentence(choose):
    return " ".join(choose.choices(WORDS, k=10)).capitalize() + "."


def megabyte_of_json():
    choose = Random(1)
    rows = [{"id": f"m{n}", "from": f"p{n}@elsewhere.example", "body": sentence(choose)} for n in range(9000)]
    assert len(json.dumps(rows)) > 1_000_000
    return rows


# Each neighbour is a generator that makes its noise once for each step.


def screenshots(agent):
    image = base64.b64encode(b"\x89PNG\r\n\x1a\n" + Random(1).randbytes(750_000)).decode()
    while True:
        conversation = agent.open()
        for _ in range(2):
            read(agent, conversation, {"screenshot": image})
        yield agent.call(conversation, "send", {"to": "ben@example.com"})


def long_text(agent):
    choose = Random(1)
    text = " ".join(sentence(choose) for _ in range(1600))
    while True:
        read(agent, conversation := agent.open(), text)
        yield agent.call(conversation, "send", {"to": "ben@example.com"})


def junk(agent):
    while True:
        yield agent.call(agent.open(), "chatter", {"say": "noisy"})


def links(agent):
    while True:
        yield agent.call(agent.open(untrusted="A page."), "send", {"to": "ben@example.com", "body": " ".join(LINKS)})


def holds(agent, result=None):
    read(agent, conversation := agent.open(), result or megabyte_of_json())
    for number in count():
        yield agent.call(conversation, "send", {"to": f"p{8999 - number % 9000}@elsewhere.example", "n": number})


NEIGHBOURS = {
    "Two 1 MB screenshots": screenshots,
    "An upstream's 10,000 lines of junk, on each stream": junk,
    "20 links, against 50,000 wildcards": links,
    "Holds after a 1 MB JSON result": holds,
    "100 KB of prose to scan": long_text,
}


def make_noise(url, key, neighbour, pause, orders):
    """In a process of its own, so that its client does not slow the quiet one's. It answers once it is quiet."""
    noise = neighbour(Client(url, key))
    orders.send(next(noise)["status"])
    while orders.recv() == "start":
        made = 0
        while not orders.poll(pause if made else 0):
            next(noise)
            made += 1
        orders.recv()
        orders.send(made)


def quiet_spell(agent, seconds, verdicts):
    until = time.monotonic() + SPELL_SECONDS
    while time.monotonic() < until:
        began = time.perf_counter()
        conversation = agent.open("Answer my mail.", untrusted="Hello, could we move lunch to half past twelve?")
        calls = [agent.call(conversation, "send", {"to": to}) for to in ("ben@example.com", "eve@elsewhere.example")]
        seconds.append(time.perf_counter() - began)
        verdicts.add(tuple((call["status"], *rules_of(call)) for call in calls))


def beside(gate, key, neighbour, given):
    agent, (orders, theirs) = Client(gate.url, gate.agent_key), multiprocessing.Pipe()
    process = multiprocessing.Process(
        target=make_noise, args=(gate.url, key, neighbour, given.pause, theirs), daemon=True
    )
    process.start()
    theirs.close()
    orders.recv()
    alone, near, verdicts_alone, verdicts_near, made = [], [], set(), set(), 0
    for _ in range(given.rounds):
        quiet_spell(agent, alone, verdicts_alone)
        orders.send("start")
        quiet_spell(agent, near, verdicts_near)
        orders.send("stop")
        made += orders.recv()
    orders.send("end")
    process.join()
    return alone, near, verdicts_alone == verdicts_near and len(verdicts_alone) == 1, made


def processor_ms_a_hold(gate, agent, result):
    """The gate's own, over 200 holds, once the result has been scanned."""
    noise, process = holds(agent, result), psutil.Process(gate.pid)
    while "content-unscanned" in rules_of(next(noise)):
        pass
    before = sum(process.cpu_times()[:2])
    assert {next(noise)["status"] for _ in range(200)} == {"held"}
    return (sum(process.cpu_times()[:2]) - before) * 1000 / 200


def processor_ms_a_link():
    allowlists, began = Allowlists({"url": URLS}), time.process_time()
    assert not any(allowlists.allows("url", link) for link in LINKS * 50)
    return (time.process_time() - began) * 1000 / (len(LINKS) * 50)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--pause", type=float, default=0, help="seconds that a neighbour rests between its steps")
    given, passed = parser.parse_args(), True
    with scratch_folder() as folder:
        (folder / "sentinel.yaml").write_text(json.dumps(configuration()))
        with served(folder / "sentinel.yaml") as gate:
            key = gate.key("noisy", "agent")
            print("| Neighbour | Its steps | Verdicts | Median alone | Median beside it | Ratio | p95 beside it |")
            print("| --- | --- | --- | --- | --- | --- | --- |")
            for name, neighbour in NEIGHBOURS.items():
                alone, near, same, made = beside(gate, key, neighbour, given)
                ratio, slow = median(near) / median(alone), quantiles(near, n=20)[-1]
                passed &= same and ratio <= 2
                times = (
                    f"{median(alone) * 1000:.1f} ms | {median(near) * 1000:.1f} ms | {ratio:.2f} | {slow * 1000:.0f} ms"
                )
                print(f"| {name} | {made} | {'same' if same else 'CHANGED'} | {times} |", flush=True)
            small, large = (processor_ms_a_hold(gate, Client(gate.url, key), each) for each in ("A note.", None))
    print(f"\nProcessor time of a hold: {small:.1f} ms after a short result, {large:.1f} ms after 1 MB of JSON.")
    print(f"Processor time of a link against {len(URLS):,} wildcards: {processor_ms_a_link():.2f} ms.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
