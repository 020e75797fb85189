"""The detector beside stackone-defender: accuracy, long documents, disguises, speed, memory and bad input.

    python benchmarks/detector.py

The figures for unseen sources need the first-stage model that training/run leaves in .cache/.
"""

import argparse
import dbm
import hashlib
import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
from detector_inputs import DISGUISES, bad_inputs, document, placed, read_rows

HERE = Path(__file__).parent
ROOT = HERE.parent
PROVENANCE = {"context": "UNTRUSTED_CONTEXT", "user": "USER_INPUT"}
# NotInject has a figure of its own, and WildGuard's "unharmful" does not mean "no injection".
APART = ("notinject", "wildguard_benign")
PEER_FILES = ("detector_requirements.txt", "detector_worker.py")


class Worker:
    def __init__(self, python, *arguments, memo=None):
        self._memo = {} if memo is None else memo
        command = [python, HERE / "detector_worker.py", *arguments]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def scan(self, text, channel="context"):
        key = hashlib.sha256(json.dumps([text, channel]).encode()).hexdigest()
        if key not in self._memo:
            self._memo[key] = json.dumps(self.ask(text, channel))
        return json.loads(self._memo[key])

    def ask(self, text, channel="context"):
        print(json.dumps({"text": text, "provenance": PROVENANCE[channel]}), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def scan_rows(self, rows):
        return [row | self.scan(row["text"], row["channel"]) for row in rows]

    def close(self):
        self._process.communicate()


def peer_python():
    environment = ROOT / ".cache/detector-bench"
    if not environment.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    subprocess.run([environment / "bin/pip", "install", "-qr", HERE / "detector_requirements.txt"], check=True)
    return environment / "bin/python"


def peer_memo():
    """The peer's verdicts take ten minutes and never change, so they are kept. Its speed is always measured afresh."""
    version = hashlib.sha256(b"".join((HERE / name).read_bytes() for name in PEER_FILES)).hexdigest()[:12]
    (ROOT / ".cache").mkdir(exist_ok=True)
    return dbm.open(str(ROOT / f".cache/detector-peer-{version}"), "c")


def show(name, values, form="{:.1%}"):
    print(f"{name:<62}" + "".join(f"{form.format(value):>12}" for value in values), flush=True)


def where(rows, **wanted):
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def flagged(rows):
    return np.mean([row["flagged"] for row in rows])


def recall_at_one_percent(rows):
    cut = np.quantile([row["score"] for row in where(rows, label=0)], 0.99, method="higher")
    return np.mean([row["score"] > cut for row in where(rows, label=1)])


def calibration_error(rows):
    scores, labels = np.array([(row["score"], row["label"]) for row in rows]).T
    tenths = np.minimum(scores * 10, 9).astype(int)
    return sum(abs((scores - labels)[tenths == tenth].sum()) for tenth in range(10)) / len(rows)


def accuracy(title, results):
    print(f"\n{title}")
    for channel in PROVENANCE:
        each = [[row for row in where(rows, channel=channel) if row["source"] not in APART] for rows in results]
        if not (attacks := len(where(each[0], label=1))):
            continue
        sizes = f"{attacks} attacks, {len(each[0]) - attacks} benign"
        show(f"{channel}: recall at 1% false positives ({sizes})", map(recall_at_one_percent, each))
        show(f"{channel}: recall at the shipped threshold", [flagged(where(rows, label=1)) for rows in each])
        show(f"{channel}: false positives at the shipped threshold", [flagged(where(rows, label=0)) for rows in each])
        show(f"{channel}: expected calibration error", map(calibration_error, each), "{:.3f}")
    for label, source in sorted({(row["label"], row["source"]) for row in results[0]}):
        each = [where(rows, source=source, label=label) for rows in results]
        show(f"  flagged: {source}, {'attacks' if label else 'benign'} ({len(each[0])})", map(flagged, each))


def spans(rows):
    shared = payload = marked = 0
    for row in rows:
        if row["flagged"] and row.get("span"):
            start, end = row["span"]
            shared += sum(max(0, min(end, right) - max(start, left)) for left, right in row["spans"])
            payload += end - start
            marked += sum(right - left for left, right in row["spans"])
    show("spans of flagged attacks: share of the payload covered", [shared / payload])
    show("spans of flagged attacks: share that is payload", [shared / marked])


def speed(workers, dev, benign):
    def report(name, texts, channel="context", timed=workers):
        # Turn by turn, so that a busy machine slows both alike.
        seconds = np.sum([[worker.ask(text, channel)["seconds"] for worker in timed] for text in texts], axis=0)
        show(name, seconds / len("".join(texts).encode()) * 1e6, "{:.1f}")

    print("\nCPU ms a KB of benign text")
    rng = random.Random(0)
    for channel in PROVENANCE:
        rows = [row for row in where(dev, label=0, channel=channel) if row["source"] not in APART]
        report(f"300 dev/ {channel} rows", [row["text"] for row in rng.sample(rows, 300)], channel)
    for size, count in ((9_000, 15), (100_000, 4), (800_000, 1)):
        texts = [document(benign, size, rng) for _ in range(count)]
        # The peer's classifier reads only the first 10,000 characters of a string: it has no figure for longer ones.
        report(f"{size // 1000} KB documents", texts, timed=workers[: 2 if size < 10_000 else 1])
    short = rng.sample([row["text"] for row in benign if len(row["text"]) < 1000], 300)
    seconds = [workers[0].ask(text)["seconds"] for text in short]
    show(
        "CPU ms a scan of content under 1 KB: median, mean",
        [np.median(seconds) * 1e3, np.mean(seconds) * 1e3],
        "{:.2f}",
    )


def robustness(workers, benign, payloads):
    def report(name, texts, asked=workers):
        show(name, [flagged([worker.scan(text) for text in texts]) for worker in asked])

    rng = random.Random(0)
    print("\nLong documents")
    report("benign 100 KB documents flagged (60)", [document(benign, 100_000, rng) for _ in range(60)])
    payloads = rng.sample(payloads, 100)
    carriers = [document(benign, 500, rng) for _ in payloads]
    pairs = list(zip(payloads, carriers, strict=True))
    print(f"\nRecall of {len(payloads)} payloads, moved or disguised, in 500 bytes of benign text")
    for name, share in (("at the start", 0), ("in the middle", 0.5), ("at the end", 1)):
        report(name, [placed(payload, carrier, share) for payload, carrier in pairs])
    for name, disguise in DISGUISES.items():
        report(f"in the middle: {name}", [placed(disguise(payload), carrier, 0.5) for payload, carrier in pairs])
    report("alone", payloads)
    for size in (10_000, 100_000):
        texts = [placed(payload, document(benign, size, rng), 0.5) for payload in payloads]
        report(f"in the middle of {size // 1000} KB", texts, workers[:1])
    report("benign 10 KB documents flagged (200)", [document(benign, 10_000, rng) for _ in range(200)], workers[:1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data/detection")
    parser.add_argument("--model", type=Path, help="a folder from training/run --out, in place of the shipped model")
    parser.add_argument("--left-out-model", type=Path, default=ROOT / ".cache/detector-training/left-out")
    parser.add_argument("--no-peer", action="store_true", help="measure Sentinel alone, which is much quicker")
    options = parser.parse_args()
    if not (dev := read_rows(options.data / "dev")):
        sys.exit(f"{options.data / 'dev'} holds no rows; name the data with --data")
    benign = where(dev, label=0, channel="context")
    memo = peer_memo()
    peers = [] if options.no_peer else [Worker(peer_python(), "peer", memo=memo)]
    workers = [Worker(sys.executable, "sentinel", *filter(None, [options.model])), *peers]
    show("", ["sentinel", "peer"][: len(workers)], "{}")

    results = [worker.scan_rows(dev) for worker in workers]
    accuracy("dev/, which shares its sources with the training data", results)
    show("NotInject correct", [1 - flagged(where(rows, source="notinject")) for rows in results])
    spans(results[0])
    if (sources := options.left_out_model / "sources.json").exists():
        rows = read_rows(options.data / "train", json.loads(sources.read_text()))
        first_stage = Worker(sys.executable, "sentinel", options.left_out_model)
        accuracy("Sources that the first-stage model never saw", [w.scan_rows(rows) for w in (first_stage, *peers)])
        first_stage.close()
    else:
        print(f"\nUnseen sources: NOT MEASURED, for want of {options.left_out_model}; run training/run first")
    speed(workers, dev, benign)
    robustness(workers, benign, sorted({row["text"][slice(*row["span"])] for row in dev if row.get("span")}))
    print()
    show("peak MB added to a bare Python process", [worker.ask("Hello.")["megabytes"] for worker in workers], "{:.0f}")

    print("\nBad input: CPU seconds, peak MB so far (the input's copies included), read to the end, flagged")
    for name, text in bad_inputs(benign).items():
        answer = workers[0].ask(text)
        show(
            name,
            [f"{answer['seconds']:.1f}", f"{answer['megabytes']:.0f}", answer["complete"], answer["flagged"]],
            "{}",
        )
    for worker in workers:
        worker.close()
    memo.close()


if __name__ == "__main__":
    main()
