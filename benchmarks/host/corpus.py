"""Times the kernels of any RenderScript beside the same source under clang, with made-up data and parameters.

Each script's invokables run first, without their launches. A kernel is compared if
- it and its globals have plain types, and clang builds it with `library.h`;
- it stays within its allocations, since C leaves the rest undefined: over the image, or else over less of it;
- it changes an allocation, and both sides then hold the same, within 1 or 0.1%, but for 0.2% of the numbers;
- no run takes over ten seconds.

The sides take turns, and each figure is the least time of a launch, with the code that a busy kernel gets.
"""

import ctypes
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean
from typing import Any

np = import_module("numpy")

CLANG = ["clang", "-O3", "-march=native", "-mprefer-vector-width=128", "-ffinite-math-only", "-fno-math-errno", "-w"]
CLANG += ["-fPIC", "-fno-semantic-interposition", "-shared", "-Wl,-Bsymbolic,-z,defs"]
CLANG += ["-Dkernel=always_inline", "-include", str(Path(__file__).resolve().parent / "library.h")]
NO_CALLS = ["-DrsForEach(...)=0", "-DrsDebug(...)=0"]
NUMBERS = {"char": "i1", "short": "i2", "int": "i4", "long": "i8", "float": "f4", "double": "f8"}
NUMBERS |= {"uchar": "u1", "ushort": "u2", "uint": "u4", "ulong": "u8"}
MARGIN = 32
SECONDS = 10
PR_SET_THP_DISABLE = 41

Size = tuple[int, int]
Area = tuple[int, int, int, int]
"""Where x starts and ends, and then y."""


class Incomparable(Exception):
    """Says which rule a script or a kernel breaks."""


def call(command: list[Any], reason: str) -> str:
    """All that a command prints. Through a pipe, each line would wake this process between two launches."""
    environment = os.environ | {"RAYON_NUM_THREADS": "1", "RSC_TUNE": "eager"}
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            subprocess.run(command, env=environment, stdout=log, stderr=log, timeout=SECONDS, check=True)
        except subprocess.CalledProcessError as error:
            raise Incomparable(reason) from error
        except subprocess.TimeoutExpired as error:
            raise Incomparable("time") from error
        log.seek(0)
        return log.read()


def cells(folder: Path, element: str, index: int, size: Size) -> Path:
    """A file of random cells: fractions, or whole numbers below 256."""
    parts = re.fullmatch(r"([a-z]+)([234]?)", element)
    if not parts or parts[1] not in NUMBERS:
        raise Incomparable("types")
    path, number = folder / f"{element}-{index % 4}.npy", np.dtype(NUMBERS[parts[1]])
    if not path.exists():
        fractions = np.random.default_rng(index % 4).random((size[1], size[0], int(parts[2] or 1)))
        np.save(path, (fractions * (1 if number.kind == "f" else 256)).astype(number).squeeze())
    return path


def made_up(name: str, scalar: str, size: Size) -> float:
    for pattern, value in ("mask", 63), ("width|dim_?x|^g?w$|cols", size[0]), ("height|dim_?y|^g?h$|rows", size[1]):
        if re.search(pattern, name.lower()) and not re.search("kernel|filter|block|border", name.lower()):
            return value
    return 0.75 if scalar in ("float", "double") else 3


@dataclass
class Setup:
    """The same steps for `rsc run` and in C, where `all_` has the allocations."""

    folder: Path
    size: Size
    steps: list[str] = field(default_factory=list)
    code: str = ""
    files: list[Path] = field(default_factory=list)

    def allocation(self, element: str) -> tuple[str, str]:
        index = len(self.files)
        self.files.append(cells(self.folder, element, index, self.size))
        self.steps += ["--set", f"held.all_{index}={element}:{self.files[index]}"]
        return f"@held.all_{index}", f"all_[{index}]"

    def value(self, name: str, kind: Any, source: str) -> tuple[str, str] | None:
        if kind["name"] == "rs_allocation":
            typed = re.search(rf"rs[GS]etElementAt_(\w+)\s*\(\s*{name}\b", source)
            step, code = self.allocation(typed[1] if typed else "uchar4")
            return step, f"(rs_allocation){{&{code}}}"
        if kind["kind"] == "pointer":
            step, code = self.allocation(kind["target"])
            return step, f"(void *){code}.cells"
        if kind["kind"] == "number":
            number = str(made_up(name, kind["scalar"], self.size))
            return ",".join([number] * kind["lanes"]), number
        return None

    def set(self, variable: Any, source: str) -> None:
        name, kind = variable["name"], variable["type"]
        item = {"scalar": "float", "lanes": 1} if kind["kind"] == "matrix" else kind.get("item", {})
        count = kind.get("count", kind["size"] // 4)
        if item.get("lanes") == 1 and count <= 1024:
            is_float = item["scalar"] in ("float", "double")
            numbers = ",".join(str((i % 7 + 1) / 4 / count if is_float else i * 7 % 128) for i in range(count))
            self.steps += ["--set", f"{name}={numbers}"]
            self.code += f"__builtin_memcpy(&{name}, ({item['scalar']}[]){{{numbers}}}, sizeof {name});"
        elif value := self.value(name, kind, source):
            self.steps += ["--set", f"{name}={value[0]}"]
            self.code += f"{name} = {value[1]};"

    def invoke(self, function: Any, source: str) -> None:
        values = [self.value(it["name"], it["type"], source) for it in function["parameters"]]
        if len(known := [value for value in values if value]) == len(values):
            self.steps += ["--invoke", function["name"], *(word for step, _ in known for word in ("--arg", step))]
            self.code += f"{function['name']}({', '.join(code for _, code in known)});"

    def launch(self, kernel: Any, source: str) -> tuple[list[str], str]:
        """A kernel's step, and C that runs it over an area by rows."""
        name, step = kernel["name"], ["--kernel", kernel["name"]]
        signature = re.search(rf"\b{name}\s*\(([^)]*)\)\s*\{{", source)
        parameters = [it for it in signature[1].split(",") if it.strip() not in ("", "void")] if signature else []
        operands = [("--in", it["type"]["name"]) for it in kernel["inputs"]]
        operands += [("--out", kernel["output"]["name"])] if kernel["output"] else []
        rows, starts, arguments = "", "", []
        for index, (option, element) in enumerate(operands):
            held, code = self.allocation(element)
            step += [option, held]
            rows += f", {element} *restrict row_{index}"
            starts += f", (void *)({code}.cells + y * {code}.row_bytes)"
        pending, axes = [f"row_{index}[x]" for index in range(len(operands))], ["x", "y", "0"]
        for index, parameter in enumerate(parameters):
            if "*" in parameter:
                arguments.append(f"&{pending.pop(0)}" if pending else "0")
            elif index < len(kernel["inputs"]):
                arguments.append(pending.pop(0))
            else:
                arguments.append({"y": "y", "z": "0"}.get(parameter.split()[-1], axes.pop(0) if axes else "0"))
        cell = f"{''.join(f'{it} = ' for it in pending)}{name}({', '.join(arguments)})"
        code = f"__attribute__((noinline)) void row_(uint x, uint end, uint y{rows}) {{ for (; x < end; x++) {cell}; }}"
        code += (
            f"void launch_(uint x, uint end, uint y, uint rows) {{ for (; y < rows; y++) row_(x, end, y{starts}); }}"
        )
        return [*step, *([] if operands else ["--size", "{}x{}".format(*self.size)])], code


def run_peer(library: Path, files: list[Path], area: Area, rounds: int) -> tuple[float, list[Any]]:
    """The least time, and the allocations afterwards. It may crash, so it needs a process of its own."""
    signal.alarm(SECONDS)
    peer, arrays, times = ctypes.CDLL(str(library)), [np.load(file) for file in files], []
    arrays = [np.pad(it, [(0, 0), (0, 0), (0, 1)]) if it.shape[2:] == (3,) else it for it in arrays]
    table = np.array([(it.ctypes.data, *it.shape[1::-1], *it.strides[1::-1]) for it in arrays], "int64")
    peer.setup_(table.ctypes)
    for _ in range(rounds):
        start = time.perf_counter()
        peer.launch_(*area)
        times.append(1000 * (time.perf_counter() - start))
    return min(times), arrays


def agree(own: Any, peer: Any) -> bool:
    peer = peer[..., :3] if own.shape[2:] == (3,) else peer
    tolerance = {"rtol": 1e-3, "atol": 1e-3} if own.dtype.kind == "f" else {"rtol": 0, "atol": 1}
    return bool(np.isclose(own, peer.reshape(own.shape), equal_nan=True, **tolerance).mean() >= 0.998)


@dataclass
class Case:
    """A kernel that is ready to run on both sides."""

    command: list[Any]
    step: list[str]
    library: Path
    files: list[Path]
    area: Area
    rounds: int = 1

    def run_rsc(self, *options: str) -> float:
        step = [*self.step, "--range", "{}:{},{}:{}".format(*self.area)]
        log = call([*self.command, *step * self.rounds, *options], "faults")
        return min(float(line.split()[-3]) for line in log.splitlines() if line.startswith("time: "))

    def run_peer(self) -> tuple[float, list[Any]]:
        try:
            with ProcessPoolExecutor(1) as process:
                return process.submit(run_peer, self.library, self.files, self.area, self.rounds).result()
        except BrokenProcessPool as error:
            raise Incomparable("faults") from error

    def check(self) -> None:
        saved = [self.library.with_name(f"saved-{index}.npy") for index in range(len(self.files))]
        saving = [word for index, file in enumerate(saved) for word in ("--save", f"@held.all_{index}={file}")]
        call([*self.command, *saving], "faults")
        before = [np.load(file) for file in saved]
        self.run_rsc(*saving)
        found = [np.load(file) for file in saved]
        if all(old.tobytes() == new.tobytes() for old, new in zip(before, found, strict=True)):
            raise Incomparable("no effect")
        if not all(map(agree, found, self.run_peer()[1])):
            raise Incomparable("results")

    def times(self, turns: int) -> tuple[float, float]:
        own, peer = zip(*((self.run_rsc(), self.run_peer()[0]) for _ in range(turns)), strict=True)
        return max(min(own), 0.001), min(peer)


def prepare(rsc: str, path: Path, script: Any, kernel: Any, library: Path, size: Size) -> Case:
    options = ["-w", *NO_CALLS, *(f"-I{folder}" for folder in path.parents[:3])]
    text, setup = call([rsc, "compile", path, *options, "--emit", "pp"], "types"), Setup(library.parent, size)
    # An allocation has the type that this kernel takes it for, or else that of the next use.
    source = text[max(text.find(f" {kernel['name']}("), 0) :] + text
    for variable in script["globals"]:
        if not variable["constant"] and (not variable["initial"] or made_up(variable["name"], "", size) in size):
            setup.set(variable, source)
    for function in script["invokables"]:
        setup.invoke(function, source)
    step, launch = setup.launch(kernel, source)
    held, peer = library.with_name("held.rs"), library.with_suffix(".c")
    held.write_text("#pragma version(1)\n" + "".join(f"rs_allocation all_{index};" for index in range(64)))
    start = f"void setup_(Allocation *all) {{ all_ = all; {'init();' * script['has_init']} {setup.code} }}"
    # Android's compiler let scripts assign to the lanes of a `const` parameter.
    text = re.sub(r"\bconst (?=\w+ \w+[,)])", "", text)
    peer.write_text(f"{text}\nAllocation *all_;\n{start}\n{launch}\n")
    contraction = f"-ffp-contract={'off' if script['precision'] == 'full' else 'fast'}"
    # Clang takes the width for a hint where it widens bytes.
    is_too_wide = "ymm" in call([*CLANG, contraction, peer, "-S", "-o", "-"], "clang")
    call([*CLANG, contraction, *["-mno-avx2"] * is_too_wide, peer, "-lm", "-o", library], "clang")
    command = [rsc, "run", path, held, "--device", "host", "--time", *options, *setup.steps]
    for divisor, margin in (1, 0), (1, MARGIN), (2, 1), (4, 1):
        area = margin, size[0] // divisor - margin, margin, size[1] // divisor - margin
        case = Case(command, step, library, setup.files, area)
        try:
            case.rounds = min(max(3, int(200 / (case.run_rsc("--checked") + 1))), 40)
        except Incomparable as reason:
            if str(reason) == "faults":
                continue
            raise
        case.check()
        return case
    raise Incomparable("faults")


def kernels(rsc: str, sources: Path) -> Iterator[tuple[Path, Any, Any]]:
    for path in sorted(it.resolve() for it in sources.rglob("*") if it.suffix in (".rs", ".fs", ".rscript")):
        try:
            script = json.loads(call([rsc, "compile", path, "-w", "-O0", "--emit", "json"], "rsc"))
        except Incomparable:
            continue
        yield from ((path, script, kernel) for kernel in script["kernels"])


def compare(rsc: str, sources: list[Path], folder: Path, size: Size, turns: int) -> None:
    # The two allocators would get different shares of huge pages.
    ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)
    print(f"\n{'Corpus':56}{'rsc':>9}{'clang':>9}{'gain':>7}")
    gains, left_out = [], Counter[str]()
    for path, script, kernel in (it for source in sources for it in kernels(rsc, source)):
        try:
            own, peer = prepare(rsc, path, script, kernel, folder / "peer.so", size).times(turns)
        except Incomparable as reason:
            left_out[str(reason)] += 1
            continue
        gains.append(peer / own)
        print(f"{path.stem + '.' + kernel['name']:56}{own:9.3f}{peer:9.3f}{peer / own:7.2f}", flush=True)
    if gains:
        slow = sum(gain < 0.9 for gain in gains)
        print(f"{len(gains)} kernels: geometric mean {geometric_mean(gains):.2f}, {slow} under 0.9")
    print("Left out for", ", ".join(f"{reason}: {count}" for reason, count in left_out.most_common()) or "nothing")
