"""Runs a script through WebGPU, given only the WGSL that naga made of its portable module, and its description.

    host.py MODULE.wgsl DESCRIPTION.json WIDTH HEIGHT INPUT.raw OUTPUT.raw NAME...

Each NAME is a kernel or a reduction. They run in turn over the input, and the last one's result is written. Every
`rs_allocation` global is the input too. Both files hold raw cells in packed rows.
"""

import json
import struct
import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

# The package has no complete type information.
wgpu: Any = import_module("wgpu")

Json = dict[str, Any]
INPUT_HANDLE = 0x1000_0000
STRIDED_GROUPS = 8


def divide_up(value: int, divisor: int) -> int:
    return -(-value // divisor)


def padded(data: bytes) -> bytes:
    return data.ljust(16 * divide_up(len(data), 16), b"\0")


@dataclass
class Allocation:
    buffer: Any
    cell_size: int
    row_pitch: int


class Host:
    def __init__(self, wgsl: str, description: Json, size: list[int], cells: bytes) -> None:
        self.device = wgpu.gpu.request_adapter_sync().request_device_sync()
        self.module = self.device.create_shader_module(code=wgsl)
        self.size = size
        self.objects = {"input": self.allocation(cells)}
        self.groups_before = 0
        self.scratch = self.buffer(bytes(16))

        block = bytearray(max(description["globals_size"], 16))
        for variable in description["globals"] + description["statics"]:
            is_allocation = variable["type"]["name"] == "rs_allocation"
            initial = struct.pack("<II", 0, INPUT_HANDLE) if is_allocation else bytes.fromhex(variable["initial"])
            block[variable["offset"] : variable["offset"] + len(initial)] = initial
        self.globals = self.buffer(bytes(block))

    def buffer(self, data: bytes) -> Any:
        return self.device.create_buffer_with_data(data=padded(data), usage="STORAGE|UNIFORM|COPY_SRC")

    def read(self, buffer: Any) -> bytes:
        return bytes(self.device.queue.read_buffer(buffer))

    def allocation(self, cells: bytes) -> Allocation:
        row = len(cells) // self.size[1]
        rows = [padded(cells[start : start + row]) for start in range(0, len(cells), row)]
        return Allocation(self.buffer(b"".join(rows)), row // self.size[0], len(rows[0]))

    def resolve(self, described: Json) -> Allocation:
        return self.objects[{"input": "input", "held": "input", "output": "output"}[described["kind"]]]

    def word(self, word: Json, entry: Json, block: bytes) -> int:
        match word["kind"]:
            case "begin" | "base" | "seed" | "tag":
                return 0
            case "end":
                return [*self.size, 1][int(word["axis"])]
            case "dimension":
                return [*self.size, 0][int(word["axis"])]
            case "width_log2":
                return int(entry["max_width_log2"])
            case "groups":
                return self.groups(entry)[0]
            case "groups_before":
                return self.groups_before
            case "global":
                return int.from_bytes(block[word["offset"] :][:4], "little")
            case "handle":
                return INPUT_HANDLE + int(word["object"]["kind"] == "output")
            case "query":
                allocation = self.resolve(word["object"])
                facts = {"width": self.size[0], "height": self.size[1], "depth": 0, "cell_size": allocation.cell_size}
                size = allocation.row_pitch * self.size[1]
                return (facts | {"row_pitch": allocation.row_pitch, "slice_pitch": size, "size": size})[word["query"]]
        sys.exit(f"this host has no word of the kind {word['kind']}")

    def groups(self, entry: Json) -> list[int]:
        if entry["grid"] != "tiled":
            return [STRIDED_GROUPS if entry["grid"] == "strided" else 1]
        threads = [1 << entry["max_width_log2"], entry["workgroup_size"][0] >> entry["max_width_log2"]]
        return [divide_up(self.size[axis], threads[axis] * entry["cells_per_thread"][axis]) for axis in (0, 1)]

    def bound(self, binding: Json, entry: Json) -> Any:
        match binding["kind"]:
            case "object":
                return self.resolve(binding["object"]).buffer
            case "globals":
                return self.globals
            case "scratch":
                return self.scratch
            case "report":
                return self.buffer(bytes(binding["size"]))
            case "constants":
                block = self.read(self.globals)
                copies = [block[copy["offset"] :][: copy["size"]] for copy in binding["copies"]]
                words = [struct.pack("<I", self.word(word, entry, block)) for word in binding["words"]]
                return self.buffer(b"".join(copies + words))
        sys.exit(f"this host has no binding of the kind {binding['kind']}")

    def dispatch(self, entry: Json) -> None:
        # naga puts an underscore after a last digit.
        name = entry["entry_point"]
        compute = {"module": self.module, "entry_point": name + "_" * name[-1].isdigit()}
        pipeline = self.device.create_compute_pipeline(layout="auto", compute=compute)
        entries = [{"binding": it["binding"], "resource": self.bound(it, entry)} for it in entry["bindings"]]
        bind_group = self.device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
        encoder = self.device.create_command_encoder()
        work = encoder.begin_compute_pass()
        work.set_pipeline(pipeline)
        work.set_bind_group(0, bind_group)
        work.dispatch_workgroups(*self.groups(entry))
        work.end()
        self.device.queue.submit([encoder.finish()])
        self.groups_before += STRIDED_GROUPS * (entry["grid"] == "strided")

    def run(self, routine: Json) -> bytes:
        if routine["runs_on"] != "gpu":
            sys.exit(f"{routine['name']} has no GPU code because {routine['reason']}")
        self.groups_before = 0
        if "stages" in routine:
            size = routine["scratch_size"] + STRIDED_GROUPS * routine["scratch_size_per_group"]
            self.scratch = self.buffer(bytes(size))
            for stage in routine["stages"]:
                self.dispatch(stage)
            return self.read(self.scratch)[: routine["result"]["size"]]
        row = self.size[0] * (routine["output"]["size"] if routine["output"] else 1)
        output = self.objects["output"] = self.allocation(bytes(row * self.size[1]))
        self.dispatch(routine)
        cells = self.read(output.buffer)
        return b"".join(cells[start : start + row] for start in range(0, len(cells), output.row_pitch))


def main() -> None:
    if len(sys.argv) < 8:
        sys.exit(__doc__)
    module, described, width, height, source, destination, *names = sys.argv[1:]
    description = json.loads(Path(described).read_text())
    routines = {routine["name"]: routine for routine in description["kernels"] + description["reductions"]}
    host = Host(Path(module).read_text(), description, [int(width), int(height)], Path(source).read_bytes())
    results = [host.run(routines[name]) for name in names]
    Path(destination).write_bytes(results[-1])


if __name__ == "__main__":
    main()
