"""python -m bench.speed [PART ...]: prints a Markdown table, and exits with 1 if a target is missed."""

import argparse

from bench.speed import queries, streams
from bench.speed.rig import running_rig

PARTS = {
    "idle": streams.idle_connections,  # First, while the proxy has no freed memory to reuse.
    "pgbench": queries.pgbench,
    "sizes": queries.message_sizes,
    "pinned": queries.pinned,
    "gigabyte": streams.gigabyte,
    "p99": queries.latency_under_load,
}

parser = argparse.ArgumentParser(prog="python -m bench.speed", description="Run it on an otherwise idle machine.")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
parser.add_argument("--rounds", type=int, default=5)
parser.add_argument("--seconds", type=int, default=2, help="length of each pgbench run")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - PARTS.keys():
    parser.error(f"unrecognized part: {min(unknown)}")

missed = False
with running_rig(arguments.rounds, arguments.seconds) as rig:
    print("| Measure | Result | Target | Met |\n|---|---|---|---|")
    for part in arguments.parts or PARTS:
        for figure in PARTS[part](rig):
            print(
                f"| {figure.name} | {figure.measured} | {figure.target} | {'yes' if figure.met else 'no'} |", flush=True
            )
            missed |= not figure.met
raise SystemExit(missed)
