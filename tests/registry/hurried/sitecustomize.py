"""Python runs this in each process that the registry's tests start. It takes out two pauses, and nothing else."""

import sys

if "sentinel_gate.registry.examination" in sys.orig_argv:
    from sentinel_gate.verify.dynamic import exercise

    exercise.WAVE_SECONDS = 0
elif "sentinel_gate" in sys.orig_argv and {"serve", "worker"} & set(sys.orig_argv):
    from sentinel_gate.registry import worker

    worker._POLL_SECONDS = 0.1
