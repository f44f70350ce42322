"""Calls a shared library of Google's RenderScript replacement toolkit, on one thread."""

import ctypes
from typing import Any

CLASS = "_ZN12renderscript19RenderScriptToolkit"
WHOLE = "PKNS_11RestrictionE"
# What follows each method's name in its symbol.
PARAMETERS = {
    "blend": "NS0_12BlendingModeEPKhPhmm" + WHOLE,
    "blur": "PKhPhmmmi" + WHOLE,
    "colorMatrix": "PKvPvmmmmPKfS5_" + WHOLE,
    "convolve3x3": "PKvPvmmmPKf" + WHOLE,
    "convolve5x5": "PKvPvmmmPKf" + WHOLE,
    "histogram": "PKhPimmm" + WHOLE,
    "lut": "PKhPhmmS2_S2_S2_S2_" + WHOLE,
    "resize": "PKhPhmmmmm" + WHOLE,
    "yuvToRgb": "PKhPhmmNS0_9YuvFormatE",
}
MULTIPLY, NV21 = 12, 0x11


class Toolkit:
    def __init__(self, path: str) -> None:
        self.library, self.instance = ctypes.CDLL(path), (ctypes.c_void_p * 8)()
        self.library[f"{CLASS}C1Ei"](self.instance, 1)

    def call(self, method: str, *arguments: Any) -> None:
        """Takes arrays, integers, and `None` for a null pointer. The restriction is left out."""
        words = [ctypes.c_size_t(it or 0) if isinstance(it, int | None) else it.ctypes for it in arguments]
        self.library[f"{CLASS}{len(method)}{method}E{PARAMETERS[method]}"](self.instance, *words, None)
