"""Runs seeded ONNX graphs through the program, and compares with two judges (docs/testing.md)."""

import argparse
import itertools
import multiprocessing
import multiprocessing.connection
import os
import re
import sys
import traceback
import warnings
from collections import Counter, defaultdict
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy starts its threads

import control  # noqa: E402
import trial  # noqa: E402

ROOT = Path(__file__).resolve().parents[2]
BROKEN = "broke the test"
warnings.simplefilter("ignore")  # NumPy's, about the values that are awkward on purpose


def claimed_operators():
    """From the table that //tests/onnx:table_test keeps equal to the registry."""
    page = (ROOT / "docs/onnx.md").read_text()
    table = page.split("| Operator | Limits |")[1]
    return set(re.findall(r"^\| (?:ai\.onnx\.ml\.)?([\w.]+) \|", table, re.MULTILINE))


def work(options, seeds, pipe):
    for seed in seeds:
        try:
            pipe.send(trial.run(options, seed))
        except Exception:
            pipe.send(trial.Outcome(seed, BROKEN, traceback.format_exc()))


def outcomes(options, seeds):
    """A judge may crash, so the seeds run in processes, and one that dies is replaced."""
    workers = {}

    def start(share):
        ours, theirs = multiprocessing.Pipe(duplex=False)
        process = multiprocessing.Process(target=work, args=(options, share, theirs), daemon=True)
        process.start()
        workers[ours] = share[::-1]

    size = -(-len(seeds) // options.jobs)
    for first in range(0, len(seeds), size):
        start(seeds[first : first + size])
    while workers:
        for pipe in multiprocessing.connection.wait(list(workers)):
            try:
                yield pipe.recv()
                workers[pipe].pop()
            except EOFError:
                if left := workers.pop(pipe):
                    yield trial.Outcome(left.pop(), trial.UNDECIDED, "a judge crashed")
                    start(left[::-1])


def print_causes(title, pairs):
    seeds = defaultdict(list)
    for cause, seed in pairs:
        seeds[cause].append(seed)
    if seeds:
        print(f"\n{title}:")
    for cause, found in sorted(seeds.items(), key=lambda item: -len(item[1])):
        print(f"{len(found):7}  {cause} (seed {min(found)})")


def neglected(results):
    """What was drawn often, but seldom compared: a generator that has stopped testing anything."""
    drawn = Counter(trial.subject(r.seed) for r in results)
    compared = Counter(
        trial.subject(r.seed) for r in results if r.verdict in (trial.RIGHT, trial.WRONG)
    )
    return [
        f"{name} was compared in only {compared[name]} of its {count} graphs"
        for name, count in drawn.items()
        if count >= 12 and compared[name] < count / 3
    ]


def summarise(results):
    for verdict in (trial.REFUSED, trial.UNDECIDED):
        print_causes(verdict.title(), ((r.detail, r.seed) for r in results if r.verdict == verdict))
    print_causes("Settled without both judges", {(n, r.seed) for r in results for n in r.notes})
    compared = Counter(name for r in results if r.verdict == trial.RIGHT for name in r.operators)
    rarest = ", ".join(f"{name} {count}" for name, count in compared.most_common()[:-6:-1])
    print(f"\n{len(compared)} operators were compared; least often {rarest}")
    verdicts = Counter(r.verdict for r in results).most_common()
    print(f"{len(results)} graphs: " + ", ".join(f"{count} {name}" for name, count in verdicts))


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--program", type=Path, default=ROOT / "bazel-bin/tools/nninfer", help="the one to test")
    add("--device", default="reference")
    add("--first", type=int, default=0, help="the first seed")
    add("--count", type=int, default=2000, help="how many graphs")
    add("--jobs", type=int, default=os.cpu_count())
    add("--only", choices=[*trial.OPERATORS, *trial.CHAINS], metavar="OP", help="or a chain")
    add(
        "--cases", type=Path, default=ROOT / ".cache/differential-cases", help="where failures stay"
    )
    add("--keep", action="store_true", help="keep every case")
    options = parser.parse_args()
    if options.count < 1 or options.jobs < 1 or options.first < 0:
        parser.error("--count and --jobs start at 1, and --first at 0")
    options.program = options.program.resolve()
    if not options.program.is_file():
        parser.error(f"there is no program at {options.program}")
    return options


def main():
    options = parse_options()
    seeds = trial.seeds_of(options.only, options.first)
    faults = [f"{name} has no generator" for name in claimed_operators() - set(trial.OPERATORS)]
    results = []
    for result in outcomes(options, list(itertools.islice(seeds, options.count))):
        results.append(result)
        if result.verdict in (trial.WRONG, trial.CRASHED, BROKEN):
            name = trial.subject(result.seed)
            print(f"seed {result.seed} ({name}) {result.verdict}: {result.detail}", flush=True)
    summarise(results)
    failed = sum(r.verdict in (trial.WRONG, trial.CRASHED, BROKEN) for r in results)
    if failed:
        faults.append(f"{failed} graphs failed; their cases are in {options.cases}")
    faults += neglected(results) + control.missed_faults(options.program)
    for fault in faults:
        print(f"FAILED: {fault}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
