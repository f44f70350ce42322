#!/usr/bin/env bash
# Times the same calls from Rust and from Java, on the device that RSC_DEVICE names.
set -euo pipefail
cd "$(dirname "$0")/../.."

scripts/fetch-jars android
cargo build --release --package rsc-jni --lib --example calls
built=${CARGO_TARGET_DIR:-target}/release
out=target/java-benchmark
mkdir -p "$out"
cargo run --bin rsc -- compile benchmarks/java/calls.rscript --emit package -o "$out/calls.rspkg"
cargo run --bin rsc -- java benchmarks/java -o "$out"
find java/library/src/main benchmarks/java "$out" -name '*.java' \
    -exec javac -classpath 'target/jars/android/*' -d "$out" {} +

"$built/examples/calls" "$out/calls.rspkg"
java "-Drsc.library=$built/librsc_jni.so" -classpath "$out" rsc.benchmark.Calls
