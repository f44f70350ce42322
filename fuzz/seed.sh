#!/bin/bash
# Fills the fuzzer's corpus with the LIT tests' scripts, each after the headers that it includes from `Inputs`.
set -euo pipefail
cd "$(dirname "$0")/../lit-tests"
corpus=../fuzz/corpus/compile
mkdir -p "$corpus"
for script in */*.rscript; do
    mapfile -t headers < <(sed -n "s|^#include \"\(Inputs/.*\)\"|${script%/*}/\1|p" "$script")
    # The fuzzer gives the compiler no other file, and comments would only waste its mutations.
    sed '/^#include "/d; /^ *\/\//d' "${headers[@]}" "$script" >"$corpus/${script//\//-}"
done
