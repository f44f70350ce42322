"""The intrinsics, each with the steps that run it and the calls of OpenCV and of the toolkit that do the same."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from toolkit import MULTIPLY, NV21

np = import_module("numpy")
cv = import_module("cv2")


@dataclass
class Case:
    name: str
    intrinsic: str
    settings: list[str]
    step: list[str]
    peer: Callable[[Any], object]
    toolkit: Callable[[Any], tuple[Any, ...]]
    """The method and its arguments."""
    tolerance: int = 1
    operation: str | None = None
    source: Any = None
    """What `@source` holds, if not the image."""
    destination: Any = None
    """What the output holds before each round, if the intrinsic works in place."""


def setting(name: str, numbers: Any) -> list[str]:
    return [f"{name}={','.join(map(str, np.ravel(numbers)))}"]


def in_256ths(weights: Any) -> Any:
    """The toolkit rounds weights so, and its results could otherwise not be checked."""
    return (np.round(weights * 256) / 256).astype("float32")


def cases(image: Any) -> list[Case]:
    cv.setNumThreads(1)
    height, width, _ = image.shape
    random, edge = np.random.default_rng(2), cv.BORDER_REPLICATE
    source = ["--in", "@source"]

    def blur(radius: int) -> Case:
        size, deviation = (2 * radius + 1, 2 * radius + 1), 0.4 * radius + 0.6
        peer = lambda out: cv.GaussianBlur(image, size, deviation, out, borderType=edge)
        toolkit = lambda out: ("blur", image, out, width, height, 4, radius)
        # OpenCV rounds its weights to 256ths.
        return Case(f"blur {radius}", "blur", setting("radius", radius), source, peer, toolkit, tolerance=4)

    def convolve(side: int) -> Case:
        name, weights = f"convolve{side}x{side}", in_256ths(random.random((side, side)) * 2 / side**2)
        peer = lambda out: cv.filter2D(image, -1, weights, out, borderType=edge)
        toolkit = lambda out: (name, image, out, 4, width, height, weights)
        return Case(name, name, setting("coefficients", weights), source, peer, toolkit)

    def color_matrix() -> Case:
        matrix = in_256ths(random.random((4, 4)) / 2)
        peer = lambda out: cv.transform(image, matrix, out)
        columns = matrix.T.copy()
        toolkit = lambda out: ("colorMatrix", image, out, 4, 4, width, height, columns, None)
        return Case("color_matrix", "color_matrix", setting("matrix", columns), source, peer, toolkit)

    def blend() -> Case:
        peer = lambda out: cv.multiply(image, out, out, 1 / 255)
        toolkit = lambda out: ("blend", MULTIPLY, image, out, width, height)
        step, other = [*source, "--in", "@result"], image[::-1].copy()
        # The toolkit divides by 256 and rounds down.
        return Case("blend", "blend", [], step, peer, toolkit, tolerance=2, operation="multiply", destination=other)

    def lut() -> Case:
        tables = random.integers(0, 256, (256, 1, 4), dtype="uint8")
        names = ["red", "green", "blue", "alpha"]
        settings = [word for index, name in enumerate(names) for word in setting(name, tables[:, 0, index])]
        planes = tables[:, 0].T.copy()
        toolkit = lambda out: ("lut", image, out, width, height, *planes)
        return Case("lut", "lut", settings, source, lambda out: cv.LUT(image, tables, out), toolkit)

    def histogram() -> Case:
        def peer(out: Any) -> None:
            for lane in range(4):
                out[:, lane] = cv.calcHist([image], [lane], None, [256], [0, 256]).ravel()

        toolkit = lambda out: ("histogram", image, out, width, height, 4)
        return Case("histogram", "histogram", [], source, peer, toolkit, tolerance=0)

    def resize() -> Case:
        size = (width * 3 // 4, height * 3 // 4)
        peer = lambda out: cv.resize(image, size, out, interpolation=cv.INTER_CUBIC)
        toolkit = lambda out: ("resize", image, out, width, height, 4, *size)
        # OpenCV's spline is sharper than Catmull-Rom, which shows on noise.
        return Case("resize", "resize", [], [*source, "--size", "{}x{}".format(*size)], peer, toolkit, tolerance=32)

    def yuv_to_rgb() -> Case:
        frame = random.integers(16, 236, (height * 3 // 2, width), dtype="uint8")
        step = [*source, "--size", f"{width}x{height}"]
        peer = lambda out: cv.cvtColor(frame, cv.COLOR_YUV2RGBA_NV21, out)
        toolkit = lambda out: ("yuvToRgb", frame, out, width, height, NV21)
        return Case("yuv_to_rgb", "yuv_to_rgb", [], step, peer, toolkit, source=frame)

    others = [color_matrix(), blend(), lut(), histogram(), resize(), yuv_to_rgb()]
    return [blur(5), blur(25), convolve(3), convolve(5), *others]
