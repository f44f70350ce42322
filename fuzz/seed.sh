#!/bin/bash
# Fills the fuzzer's corpora with the LIT tests' scripts, each after the headers that it includes from `Inputs`,
# and with their packages.
set -euo pipefail
cd "$(dirname "$0")/../lit-tests"
corpus=../fuzz/corpus
mkdir -p "$corpus"/{compile,package}
for script in */*.rscript; do
    mapfile -t headers < <(sed -n "s|^#include \"\(Inputs/.*\)\"|${script%/*}/\1|p" "$script")
    # The fuzzer gives the compiler no other file, and comments would only waste its mutations.
    sed '/^#include "/d; /^ *\/\//d' "${headers[@]}" "$script" >"$corpus/compile/${script//\//-}"
    # Some scripts are there to be refused.
    cargo run -q --bin rsc -- compile "$script" --emit package -o "$corpus/package/${script//\//-}" 2>/dev/null || true
done
