"""Timing whole commands, with the peak memory of all their processes."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SHARED = Path(__file__).parents[2] / "shared" / "data"
GLOVE = SHARED / "glove" / "glove.6B.50d.subset.txt.gz"
COGNIVAL = str(Path(sys.executable).with_name("cognival"))


@dataclass
class Measured:
    seconds: float
    cpu_seconds: float
    gigabytes: float
    out: str


def measure(command, home=None, environment=None):
    environment = os.environ | ({"COGNIVAL_HOME": str(home)} if home else {}) | (environment or {})
    cpu, peak = {}, 0
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        process = psutil.Popen(list(map(str, command)), env=environment, stdout=out, stderr=err)
        while True:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
                cpu |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
            with suppress(psutil.TimeoutExpired):
                status = process.wait(0.25)
                break
        seconds = time.perf_counter() - start
        out.seek(0), err.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{err.read()}")
        return Measured(seconds, sum(cpu.values()), peak / 1e9, out.read())


def fastest(command, home=None, repeats=5):
    """Seconds, for commands too short to watch."""
    environment = os.environ | ({"COGNIVAL_HOME": str(home)} if home else {})
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(list(map(str, command)), env=environment, capture_output=True, check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def cpu_seconds(command, home):
    """The least of three, for short commands on a busy machine."""
    times = []
    for _ in range(3):
        before = sum(os.times()[2:4])
        fastest(command, home, repeats=1)
        times.append(sum(os.times()[2:4]) - before)
    return min(times)


def keywords(parameters):
    """Turn a command's `name=value` parameters into the library's keywords."""
    pairs = (each.replace("cognitive-sources=", "sources=").split("=", 1) for each in parameters)
    return {
        name.replace("-", "_"): value[1:-1].split(",") if value.startswith("[") else value
        for name, value in pairs
    }


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
