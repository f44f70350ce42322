#!/usr/bin/env python3
"""Times the host engine beside ISPC, clang, Halide, OpenCV and Google's toolkit on one core, and by itself on all.

It needs an x86-64 with AVX2, `ispc` and `clang` on the path, and `pip install numpy halide opencv-python-headless`.
Results are checked. The sides take turns of several rounds, and each figure is the least time, in milliseconds,
which leaves out most of what a busy machine adds.
"""

import argparse
import ctypes
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean
from typing import Any

np = import_module("numpy")

HERE = Path(__file__).resolve().parent
KERNELS = ["copy", "saturation", "curve", "tint", "convolve", "blur_row", "sobel", "dilate", "rotate", "mandelbrot"]
PARTS = ["ispc", "clang", "halide", "opencv", "threads", "compile"]

Peer = Callable[[Any], object]
"""Writes its result to the array that it is given."""
Timed = tuple[float, Any]
"""A time and a result."""
Times = list[float | None]
"""rsc's, and then that of each peer that has the work."""


def launch(kernel: str) -> list[str]:
    return ["--kernel", kernel, "--in", "@source", "--out", "@result"]


@dataclass
class Bench:
    rsc: str
    folder: Path
    rounds: int
    turns: int
    colour: Any
    grey: Any

    def script(self, source: Any, setup: list[str], step: list[str], threads: int = 1, untimed: int = 0) -> Timed:
        """The time of a step from `@source` to `@result`, less its first `untimed` launches, and that result."""
        saved = self.folder / "result.npy"
        command = [*self.command(source), "--time", *setup, *step * self.rounds]
        environment = os.environ | {"RAYON_NUM_THREADS": str(threads)}
        run = subprocess.run(
            [*command, "--save", f"@result={saved}"], env=environment, capture_output=True, text=True, check=False
        )
        if run.returncode:
            raise SystemExit(run.stderr)
        times = [float(line.split()[-3]) for line in run.stderr.splitlines() if line.startswith("time: ")]
        return float(np.reshape(times, (self.rounds, -1)).min(axis=0)[untimed:].sum()), np.load(saved)

    def file(self, name: str, array: Any) -> str:
        np.save(self.folder / name, array)
        lanes = array.shape[-1] if array.ndim > 2 else ""
        return f"uchar{lanes}:{self.folder / name}.npy"

    def image(self, kernel: str) -> Any:
        return self.grey if kernel == "sobel" else self.colour

    def command(self, source: Any) -> list[str]:
        setup = ["--set", f"source={self.file('source', source)}"]
        return [self.rsc, "run", str(HERE / "kernels.rscript"), "--device", "host", "-w", *setup]

    def kernel(self, name: str, threads: int = 1) -> Timed:
        return self.script(self.image(name), [], launch(name), threads)

    def compilation(self, name: str) -> float:
        """The time that the engine takes to make a kernel's machine code from the IR, in a new process."""
        command, environment = self.command(self.image(name)[:1]) + launch(name), os.environ | {"RSC_LOG": "debug"}
        log = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stderr
        ((number, unit),) = re.findall(r"compiled Kernel.* in ([\d.]+)(\w+)", log)
        return float(number) * {"µs": 0.001, "ms": 1, "s": 1000}[unit]

    def peer(self, label: str, peer: Peer, expected: Any, tolerance: int = 1, destination: Any = None) -> float:
        found, times = np.zeros_like(expected), []
        for _ in range(self.rounds):
            if destination is not None:
                np.copyto(found, destination)
            start = time.perf_counter()
            peer(found)
            times.append(1000 * (time.perf_counter() - start))
        # At the edge of the Mandelbrot set one rounding changes everything.
        if np.mean(np.abs(found.astype(int) - expected) > tolerance) > (0.001 if "mandelbrot" in label else 0):
            raise SystemExit(f"{label}: the results differ")
        return min(times)

    def library(self, name: str, command: list[str]) -> Callable[[str, Any], Peer]:
        built, linked = self.folder / f"{name}.o", self.folder / f"{name}.so"
        subprocess.run([*command, "-o", built], check=True)
        subprocess.run(["clang", "-shared", "-Wl,-Bsymbolic", built, "-lm", "-o", linked], check=True)
        library = ctypes.CDLL(str(linked))
        return lambda kernel, image: (
            lambda out: library[f"launch_{kernel}"](image.ctypes, out.ctypes, *out.shape[1::-1])
        )


def table(title: str, peers: list[str], rows: Mapping[str, Callable[[], Times]], turns: int) -> None:
    """Prints each peer's time, and in brackets rsc's over it."""
    # A row's turns lie far apart, since a neighbour's load comes and goes over seconds.
    taken = [{name: measure() for name, measure in rows.items()} for _ in range(turns)]
    print(f"\n{title:14}{'rsc':>8}" + "".join(f"{peer:>17}" for peer in peers))
    ratios: list[list[float]] = [[] for _ in peers]
    for name in rows:
        own, *times = (min(filter(None, side), default=0.0) for side in zip(*(it[name] for it in taken), strict=True))
        cells = [f"{other:9.2f} ({own / other:5.2f})" if other else " " * 17 for other in times]
        print(f"{name:14}{own:8.2f}" + "".join(cells), flush=True)
        for column, other in zip(ratios, times, strict=True):
            column += [own / other] if other else []
    print(f"{'geometric mean':22}" + "".join(f"{geometric_mean(column):16.2f} " for column in ratios))


def kernels(bench: Bench, parts: list[str], names: list[str]) -> None:
    peers: dict[str, Callable[[str, Any], Peer | None]] = {}
    if "ispc" in parts:
        ispc = ["ispc", str(HERE / "peers.ispc"), "-O3", "--pic", "--math-lib=fast", "--woff"]
        peers["ISPC, 128 bits"] = bench.library("narrow", [*ispc, "--target=avx2-i32x4"])
        peers["ISPC, full width"] = bench.library("wide", [*ispc, "--target=host"])
    if "clang" in parts:
        clang = ["clang", "-c", str(HERE / "peers.c"), "-O3", "-fPIC", "-fno-semantic-interposition", "-w"]
        flags = ["-march=native", "-mprefer-vector-width=128", "-ffp-contract=fast", "-ffinite-math-only"]
        peers["clang, 128 bits"] = bench.library("clang", [*clang, *flags, "-fno-math-errno"])
    if "halide" in parts:
        os.environ["HL_NUM_THREADS"] = "1"
        peers["Halide"] = import_module("pipelines").pipeline

    def row(name: str, made: dict[str, Peer | None]) -> Times:
        own, expected = bench.kernel(name)
        return [own, *(bench.peer(f"{name}, {label}", it, expected) if it else None for label, it in made.items())]

    if peers:
        made = {name: {label: make(name, bench.image(name)) for label, make in peers.items()} for name in names}
        table("Kernel", list(peers), {name: partial(row, name, made[name]) for name in names}, bench.turns)


def intrinsics(bench: Bench, library: str | None) -> None:
    toolkit = import_module("toolkit").Toolkit(library) if library else None

    def row(case: Any) -> Times:
        intrinsic, in_place = f"intrinsic:{case.intrinsic}", case.destination is not None
        setup = [word for setting in case.settings for word in ("--set", f"{case.intrinsic}.{setting}")]
        step = [
            "--kernel",
            intrinsic + (f".{case.operation}" if case.operation else ""),
            *case.step,
            "--out",
            "@result",
        ]
        if in_place:
            # As for the peers, each round starts with a copy from memory.
            setup += ["--set", f"backdrop={bench.file('backdrop', case.destination)}"]
            step = ["--kernel", f"{intrinsic}.src", *["--in", "@backdrop"] * 2, "--out", "@result", *step]
        source = bench.colour if case.source is None else case.source
        own, expected = bench.script(source, setup, step, untimed=int(in_place))
        peers = [case.peer, *([lambda out: toolkit.call(*case.toolkit(out))] if toolkit else [])]
        return [own, *(bench.peer(case.name, it, expected, case.tolerance, case.destination) for it in peers)]

    rows = {case.name: partial(row, case) for case in import_module("filters").cases(bench.colour)}
    table("Intrinsic", ["OpenCV", "Toolkit"] if toolkit else ["OpenCV"], rows, bench.turns)


def scaling(bench: Bench, names: list[str]) -> None:
    cores = len(os.sched_getaffinity(0))
    print(f"\n{'Threads':14}{1:8}{cores:8}{'gain':>8}")
    for name in names:
        (alone, expected), (shared, found) = map(partial(bench.kernel, name), (1, cores))
        if not np.array_equal(found, expected):
            raise SystemExit(f"{name}: the result depends on the threads")
        print(f"{name:14}{alone:8.2f}{shared:8.2f}{alone / shared:8.1f}", flush=True)


def compilations(bench: Bench, names: list[str]) -> None:
    print(f"\n{'Compiling':14}{'rsc':>8}")
    for name in names:
        print(f"{name:14}{min(bench.compilation(name) for _ in range(bench.rounds)):8.2f}", flush=True)


def built_rsc() -> str:
    root = HERE.parent.parent
    subprocess.run(["cargo", "build", "--release", "-p", "rsc-cli"], cwd=root, check=True)
    return str(root / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / "rsc")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rsc", help="the command to time (default: build it)")
    parser.add_argument("--toolkit", metavar="LIBRARY", help="Google's toolkit, built with SIMD, to time beside OpenCV")
    parser.add_argument("--corpus", nargs="+", type=Path, metavar="FOLDER", help="RenderScript to time beside clang")
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--kernels", nargs="+", choices=KERNELS, default=KERNELS)
    parser.add_argument("--size", nargs=2, type=int, default=[1920, 1080], metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()
    colour = np.random.default_rng(1).integers(0, 256, (*reversed(options.size), 4), dtype="uint8")
    with tempfile.TemporaryDirectory() as folder:
        rsc, grey = options.rsc or built_rsc(), colour[:, :, 0].copy()
        bench = Bench(rsc, Path(folder), options.rounds, options.turns, colour, grey)
        kernels(bench, options.parts, options.kernels)
        if options.corpus:
            import_module("corpus").compare(bench.rsc, options.corpus, bench.folder, tuple(options.size), bench.turns)
        if "opencv" in options.parts:
            intrinsics(bench, options.toolkit)
        if "threads" in options.parts:
            scaling(bench, options.kernels)
        if "compile" in options.parts:
            compilations(bench, options.kernels)


if __name__ == "__main__":
    main()
