#!/usr/bin/env python3
"""Times the host engine against the same C under `clang -O2`, on as many threads, and compares their results.

Each program runs once with one round and once with many. The difference in processor time, over all threads, leaves out
starting, compiling and reading files, and changes little when the machine is busy.
"""

import argparse
import os
import random
import resource
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
WIDTH, HEIGHT = 2048, 1024
REPEATS = 5
# For each workload, enough rounds to outweigh starting.
ROUNDS = {"saturation": 30, "convolve": 12, "mandelbrot": 2, "dither": 60}
INVOKABLES = {"dither"}


def processor_seconds(command: list[str], stdin: Path, stdout: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with stdin.open("rb") as source, stdout.open("wb") as sink:
        subprocess.run(command, stdin=source, stdout=sink, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def round_milliseconds(run: Callable[[int], float], rounds: int) -> float:
    return 1000 * (run(1 + rounds) - run(1)) / rounds


def npy(pixels: bytes) -> bytes:
    header = f"{{'descr': '|u1', 'fortran_order': False, 'shape': ({HEIGHT}, {WIDTH}, 4)}}".ljust(117) + "\n"
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode() + pixels


def run_script(rsc: str, folder: Path, name: str, rounds: int) -> float:
    command = [rsc, "run", str(HERE / f"{name}.rscript"), "--device", "host"]
    command += ["--set", f"source=uchar4:{folder / 'in.npy'}", "--set", f"target=uchar4[{WIDTH}x{HEIGHT}]"]
    step = ["--invoke", name] if name in INVOKABLES else ["--kernel", name, "--in", "@source", "--out", "@target"]
    command += [*step * rounds, "--save", f"@target={folder / 'script.npy'}"]
    return processor_seconds(command, Path(os.devnull), Path(os.devnull))


def run_peer(threads: int, folder: Path, name: str, rounds: int) -> float:
    numbers = [WIDTH, HEIGHT, 1 if name in INVOKABLES else threads, rounds]
    return processor_seconds([str(folder / "peers"), name, *map(str, numbers)], folder / "in.raw", folder / "peer.raw")


def built_rsc() -> str:
    root = HERE.parent.parent
    subprocess.run(["cargo", "build", "--release", "-p", "rsc-cli"], cwd=root, check=True)
    return str(root / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / "rsc")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rsc", help="the command to time (default: build it)")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    options = parser.parse_args()
    rsc = options.rsc or built_rsc()
    os.environ["RAYON_NUM_THREADS"] = str(options.threads)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        # The scripts' NaNs are never seen; promising that lets clang clamp in two instructions, as the engine does.
        flags = ["-O2", "-ffinite-math-only", "-ffp-contract=off", "-pthread", "-Wall", "-Wextra", "-Werror"]
        subprocess.run(["clang", *flags, HERE / "peers.c", "-o", folder / "peers"], check=True)
        pixels = random.Random(1).randbytes(4 * WIDTH * HEIGHT)
        (folder / "in.raw").write_bytes(pixels)
        (folder / "in.npy").write_bytes(npy(pixels))
        print(f"{WIDTH} x {HEIGHT} uchar4, {options.threads} threads, processor ms for a round, median of {REPEATS}")
        print(f"{'':12}{'rsc':>8}{'clang':>8}{'ratio':>8}")
        for name, rounds in ROUNDS.items():
            runs = [partial(run_script, rsc, folder, name), partial(run_peer, options.threads, folder, name)]
            samples = [[round_milliseconds(run, rounds) for run in runs] for _ in range(REPEATS)]
            script, peer = (statistics.median(column) for column in zip(*samples, strict=True))
            found = (folder / "script.npy").read_bytes()[-len(pixels) :]
            if any(abs(a - b) > 1 for a, b in zip(found, (folder / "peer.raw").read_bytes(), strict=True)):
                raise SystemExit(f"{name}: the script and the C disagree")
            print(f"{name:12}{script:8.2f}{peer:8.2f}{script / peer:8.2f}", flush=True)


if __name__ == "__main__":
    main()
