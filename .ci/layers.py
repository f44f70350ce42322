"""Fails if, among the modules of one Rust folder, a circle of imports passes through a subfolder.

Files that stand side by side may need each other, and any may use the `mod.rs` above it. Tests are left out.
"""

import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ModulePath = tuple[str, ...]

COMMENT_OR_STRING = re.compile(r"""//[^\n]*|'(?:\\.|[^\\'])'|r#".*?"#|"(?:\\.|[^\\"])*\"""", re.DOTALL)
TEST_MODULE = re.compile(r"^#\[cfg\(test\)\]\nmod \w+ \{.*?^\}", re.DOTALL | re.MULTILINE)
IMPORT = re.compile(r"\buse ([^;]+);")
INLINE_PATH = re.compile(r"\b(?:crate|super)(?:::\w+)+")
INNERMOST_GROUP = re.compile(r"([\w:]*)\{([^{}]*)\}")
DEFINITION = r"\b(?:struct|enum|trait|type|fn|const|static) {0}\b|^    {0}$"


def flatten(tree: str) -> Iterator[tuple[str, ModulePath]]:
    """Gives each name that a `use` brings in, with its path."""
    tree = re.sub(r"\s", "", tree.replace(" as ", "@"))
    while "{" in tree:
        tree = INNERMOST_GROUP.sub(lambda group: ",".join(group[1] + it for it in group[2].split(",") if it), tree)
    for item in tree.split(","):
        path, _, alias = item.removesuffix("::self").partition("@")
        yield alias or path.split("::")[-1], tuple(path.split("::"))


class Crate:
    """The code of each module under one `src`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.code: dict[ModulePath, str] = {}
        for file in root.rglob("*.rs"):
            parts = file.relative_to(root).with_suffix("").parts
            if "tests" not in parts:
                code = TEST_MODULE.sub("", COMMENT_OR_STRING.sub("", file.read_text(encoding="utf-8")))
                self.code[parts[:-1] if parts[-1] in ("lib", "main", "mod") else parts] = code
        self.imports = {
            module: [item for tree in IMPORT.findall(code) for item in flatten(tree)]
            for module, code in self.code.items()
        }

    def home(self, module: ModulePath, path: ModulePath) -> ModulePath | None:
        """Follows a path, and re-exports, to the module that defines its end. None stands for another crate."""
        for position, name in enumerate(path):
            if name in ("crate", "super", "self"):
                module = {"crate": (), "super": module[:-1], "self": module}[name]
            elif (*module, name) in self.code:
                module = (*module, name)
            else:
                return self.definer(module, path[position:]) if position > 0 else None
        return module

    def definer(self, module: ModulePath, rest: ModulePath) -> ModulePath | None:
        for name, source in self.imports.get(module, []):
            if name == rest[0]:
                return self.home(module, source + rest[1:])
            whole = self.home(module, source[:-1]) if name == "*" else None
            if whole is not None and re.search(DEFINITION.format(re.escape(rest[0])), self.code[whole], re.MULTILINE):
                return whole
        return module

    def circles(self) -> Iterator[str]:
        needs: dict[ModulePath, dict[ModulePath, str]] = defaultdict(dict)
        for module, code in self.code.items():
            inline = [tuple(path.split("::")) for path in INLINE_PATH.findall(code)]
            for path in [path for _, path in self.imports[module]] + inline:
                other = self.home(module, path) or ()
                fork = next((at for at, (a, b) in enumerate(zip(module, other)) if a != b), None)
                if fork is not None:
                    needs[module[: fork + 1]][other[: fork + 1]] = f"{'::'.join(module)} uses {'::'.join(path)}"
        for folder in sorted(it for it in needs if self.root.joinpath(*it).is_dir()):
            ways = [(folder, "")]
            seen = set()
            for module, way in ways:
                for other, why in needs.get(module, {}).items():
                    if other not in seen:
                        seen.add(other)
                        ways.append((other, f"{way}\n    {why}"))
            for way in [way for module, way in ways[1:] if module == folder]:
                yield f"{self.root.joinpath(*folder)} is in a circle of imports:{way}"


def main() -> int:
    listing = subprocess.run(["git", "ls-files", "*Cargo.toml"], check=True, capture_output=True, text=True).stdout
    circles = [it for manifest in listing.splitlines() for it in Crate(Path(manifest).with_name("src")).circles()]
    print(*circles, sep="\n", end="\n" if circles else "")
    return int(bool(circles))


if __name__ == "__main__":
    sys.exit(main())
