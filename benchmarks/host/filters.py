"""The intrinsics, each with the steps that run it and the OpenCV call that does the same."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

np = import_module("numpy")
cv = import_module("cv2")


@dataclass
class Case:
    name: str
    intrinsic: str
    setup: list[str]
    step: list[str]
    peer: Callable[[Any], object]
    tolerance: int = 1
    operation: str | None = None


def setting(name: str, numbers: Any) -> list[str]:
    return ["--set", f"{name}={','.join(map(str, np.ravel(numbers)))}"]


def cases(image: Any, file: Callable[[str, Any], str]) -> list[Case]:
    """`file` saves an array, and gives what the command calls it."""
    cv.setNumThreads(1)
    height, width, _ = image.shape
    random, edge = np.random.default_rng(2), cv.BORDER_REPLICATE
    source = ["--in", file("image", image)]

    def blur(radius: int) -> Case:
        size, deviation = (2 * radius + 1, 2 * radius + 1), 0.4 * radius + 0.6
        peer = lambda out: cv.GaussianBlur(image, size, deviation, out, borderType=edge)
        # OpenCV rounds its weights to 256ths.
        return Case(f"blur {radius}", "blur", setting("radius", radius), source, peer, tolerance=4)

    def convolve(side: int) -> Case:
        name, weights = f"convolve{side}x{side}", (random.random((side, side)) * 2 / side**2).astype("float32")
        peer = lambda out: cv.filter2D(image, -1, weights, out, borderType=edge)
        return Case(name, name, setting("coefficients", weights), source, peer)

    def color_matrix() -> Case:
        matrix = (random.random((4, 4)) / 2).astype("float32")
        peer = lambda out: cv.transform(image, matrix, out)
        return Case("color_matrix", "color_matrix", setting("matrix", matrix.T), source, peer)

    def blend() -> Case:
        other = image[::-1].copy()
        step = [*source, "--in", file("other", other)]
        return Case(
            "blend", "blend", [], step, lambda out: cv.multiply(image, other, out, 1 / 255), operation="multiply"
        )

    def lut() -> Case:
        tables = random.integers(0, 256, (256, 1, 4), dtype="uint8")
        names = ["red", "green", "blue", "alpha"]
        setup = [word for index, name in enumerate(names) for word in setting(name, tables[:, 0, index])]
        return Case("lut", "lut", setup, source, lambda out: cv.LUT(image, tables, out))

    def histogram() -> Case:
        def peer(out: Any) -> None:
            for lane in range(4):
                out[:, lane] = cv.calcHist([image], [lane], None, [256], [0, 256]).ravel()

        return Case("histogram", "histogram", [], source, peer, tolerance=0)

    def resize() -> Case:
        size = (width * 3 // 4, height * 3 // 4)
        peer = lambda out: cv.resize(image, size, out, interpolation=cv.INTER_CUBIC)
        # OpenCV's spline is sharper than Catmull-Rom, which shows on noise.
        return Case("resize", "resize", [], [*source, "--size", "{}x{}".format(*size)], peer, tolerance=32)

    def yuv_to_rgb() -> Case:
        frame = random.integers(16, 236, (height * 3 // 2, width), dtype="uint8")
        step = ["--in", file("frame", frame), "--size", f"{width}x{height}"]
        return Case("yuv_to_rgb", "yuv_to_rgb", [], step, lambda out: cv.cvtColor(frame, cv.COLOR_YUV2RGBA_NV21, out))

    others = [color_matrix(), blend(), lut(), histogram(), resize(), yuv_to_rgb()]
    return [blur(5), blur(25), convolve(3), convolve(5), *others]
