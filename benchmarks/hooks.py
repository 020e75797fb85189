"""What a coding agent waits for at each call: the installed hook command, against the local gate with its defaults.

Run: python -m benchmarks.hooks [--calls 2000]

One session makes that many calls, each with its result. Around calls 100 and the last, each call's hook is a real
process, timed in turn with a bare Python. The calls between are posted from this process. No command is run.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from statistics import median

from benchmarks.served import scratch_folder
from sentinel_gate.protect import surroundings
from sentinel_gate.protect.agents import hook_command
from sentinel_gate.protect.connection import LocalGate

TIMED = 60
MOST_MS_OVER_PYTHON, MOST_GROWTH = 40, 1.2
# An agent spends far longer than this on its next call, and the detector reads the last result meanwhile.
THINKING_SECONDS = 0.2
WORDS = ["cart", "total", "price", "order", "item", "tax", "return", "value", "test", "count", "line", "user"]


def call(number, shop):
    """The events before and after one call. The kinds of call take turns."""
    file, chosen = f"{shop}/src/part_{number}.py", random.Random(number)
    text = "\n".join(f"{'_'.join(chosen.sample(WORDS, 3))} = {chosen.randrange(10**6)}" for _ in range(30))
    tool, arguments = [
        ("Read", {"file_path": file}),
        ("Bash", {"command": f"grep -n total {file} | head -20"}),
        ("Edit", {"file_path": file, "old_string": text[:60], "new_string": text[60:200]}),
        ("Bash", {"command": f"npm test -- part_{number}"}),
    ][number % 4]
    common = {"session_id": "long", "cwd": str(shop), "tool_name": tool, "tool_input": arguments}
    return common | {"hook_event_name": "PreToolUse"}, common | {
        "hook_event_name": "PostToolUse",
        "tool_response": text,
    }


def timed(command, event):
    given, began = json.dumps(event), time.perf_counter()
    answer = subprocess.run(command, shell=True, input=given, capture_output=True, text=True, check=True).stdout
    return 1000 * (time.perf_counter() - began), answer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=2000)
    last = parser.parse_args().calls
    with scratch_folder() as folder:
        home, shop = str(folder / "state"), folder / "shop"
        os.environ["CLAUDE_PROJECT_DIR"] = str(shop)
        gate, hook = LocalGate("claude-code", home), hook_command("claude-code", "--home", home)
        bare = f"{sys.executable} -c pass || exit 2"
        try:
            gate.start().close()
            gate.stop()
            print(f"The first hook, which starts the gate: {timed(hook, call(0, shop)[0])[0] / 1000:.1f} s")
            samples = {100: [], last: []}
            for number in range(1, last + TIMED // 2):
                around = next((at for at in samples if -TIMED // 2 <= number - at < TIMED // 2), None)
                before, after = call(number, shop)
                if around is None:
                    for event in (before, after):
                        assert gate.post(event | {"sentinel": surroundings.describe("claude-code", event, home)}) == {}
                    continue
                time.sleep(THINKING_SECONDS)
                taken = [timed(bare, {}), timed(hook, before), timed(hook, after)]
                assert [answer for _, answer in taken[1:]] == ["{}\n"] * 2, taken
                samples[around].append([ms for ms, _ in taken])
            medians = {at: [median(column) for column in zip(*rows, strict=True)] for at, rows in samples.items()}
            for at, (python, pre, post) in medians.items():
                print(f"Call {at}: {pre:.0f} ms before and {post:.0f} ms after; a bare Python takes {python:.0f} ms")
            for label, text in (("1 MB", "echo a; " * 125_000), ("nested 1,000 deep", "(" * 1000 + "ls" + ")" * 1000)):
                ms, answer = timed(hook, call(1, shop)[0] | {"tool_input": {"command": text}, "session_id": label})
                print(f"A command of {label}: {ms:.0f} ms, {answer.strip()[:330]}")
        finally:
            gate.stop()
    over = max(max(pre, post) - python for python, pre, post in medians.values())
    growth = medians[last][1] / medians[100][1]
    print(f"At most {over:.0f} ms over a bare Python. Call {last} costs {growth:.2f} times call 100.")
    sys.exit(over > MOST_MS_OVER_PYTHON or growth > MOST_GROWTH)


if __name__ == "__main__":
    main()
