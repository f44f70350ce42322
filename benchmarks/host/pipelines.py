"""`kernels.rscript` in Halide, scheduled by its autoscheduler. Channels are interleaved, as in an allocation."""

from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

hl = import_module("halide")

WEIGHTS = [0.05, -0.4, 0.05, -0.4, 2.4, -0.4, 0.05, -0.4, 0.05]
TAPS = [0.02, 0.04, 0.08, 0.12, 0.15, 0.18, 0.15, 0.12, 0.08, 0.04, 0.02]
AROUND = [(i % 3 - 1, i // 3 - 1) for i in range(9)]


def pipeline(name: str, image: Any) -> Any:
    """A function that runs the kernel of this name from an array to the one that it is given, or `None`."""
    x, y = hl.Var("x"), hl.Var("y")
    words = image if image.ndim == 2 else image.view("uint32")[:, :, 0]
    source = hl.BoundaryConditions.repeat_edge(hl.Buffer(words))

    def channels(u: Any, v: Any) -> list[Any]:
        return [hl.u8(source[u, v] >> 8 * index) for index in range(4)]

    def colour(u: Any, v: Any) -> list[Any]:
        return [hl.f32(channel) for channel in channels(u, v)]

    def packed(parts: list[Any]) -> Any:
        return reduce(lambda word, index: word | hl.u32(parts[index]) << 8 * index, range(1, 4), hl.u32(parts[0]))

    def rounded(parts: list[Any]) -> Any:
        return packed([hl.i32(hl.clamp(part + hl.f32(0.5), 0.0, 255.0)) for part in parts])

    def weighed(places: list[tuple[int, int]], weights: list[float]) -> Any:
        taps = [[part * hl.f32(w) for part in colour(x + i, y + j)] for (i, j), w in zip(places, weights, strict=True)]
        return rounded([reduce(lambda a, b: a + b, parts) for parts in zip(*taps, strict=True)])

    def saturation() -> Any:
        r, g, b, _ = colour(x, y)
        grey = r * hl.f32(0.299) + g * hl.f32(0.587) + b * hl.f32(0.114)
        return rounded([*(grey + (part - grey) * hl.f32(1.5) for part in (r, g, b)), hl.f32(255)])

    def curve() -> Any:
        raised = [255 * hl.fast_pow(part * hl.f32(1 / 255), hl.f32(0.45)) for part in colour(x, y)[:3]]
        return rounded([*raised, hl.f32(255)])

    def tint() -> Any:
        levels = zip(channels(x, y), [250, 120, 30, 255], strict=True)
        return packed([(hl.u16(part) * 165 + level * 90) >> 8 for part, level in levels])

    def sobel() -> Any:
        p = {(i, j): hl.i32(source[x + i, y + j]) for i, j in AROUND}
        corner, other = p[1, 1] - p[-1, -1], p[1, -1] - p[-1, 1]
        across, down = corner + other + 2 * (p[1, 0] - p[-1, 0]), corner - other + 2 * (p[0, 1] - p[0, -1])
        return hl.u8(hl.min(hl.sqrt(hl.f32(across * across + down * down)), 255.0))

    def dilate() -> Any:
        return packed([hl.max(*parts) for parts in zip(*(channels(x + i, y + j) for i, j in AROUND), strict=True)])

    def rotate() -> Any:
        u, v = x * hl.f32(0.96) + y * hl.f32(0.28), y * hl.f32(0.96) - x * hl.f32(0.28) + 100
        corners = [colour(hl.i32(hl.floor(u)) + i, hl.i32(hl.floor(v)) + j) for j in (0, 1) for i in (0, 1)]
        s, t = u - hl.floor(u), v - hl.floor(v)
        return rounded([hl.lerp(hl.lerp(a, b, s), hl.lerp(c, d, s), t) for a, b, c, d in zip(*corners, strict=True)])

    # Halide has no loop that ends on a condition, and so no Mandelbrot set.
    definitions = {kernel.__name__: kernel for kernel in (saturation, curve, tint, sobel, dilate, rotate)} | {
        "copy": lambda: source[x, y],
        "convolve": lambda: weighed(AROUND, WEIGHTS),
        "blur_row": lambda: weighed([(i, 0) for i in range(-5, 6)], TAPS),
    }
    if name not in definitions:
        return None
    result = hl.Func(name)
    result[x, y] = definitions[name]()
    result.set_estimates([(0, words.shape[1]), (0, words.shape[0])])
    compiled = hl.Pipeline(result)
    hl.load_plugin(str(next(Path(hl.install_dir()).rglob("*autoschedule_adams2019*"))))
    compiled.apply_autoscheduler(hl.get_host_target(), hl.AutoschedulerParams("Adams2019", {"parallelism": "1"}))
    compiled.compile_jit()
    return lambda out: compiled.realize(hl.Buffer(out if out.ndim == 2 else out.view("uint32")[:, :, 0]))
