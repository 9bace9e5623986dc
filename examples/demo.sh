#!/usr/bin/env bash
# From a spec to simulated counts, to a fit, to a comparison with the truth. Then a small
# hierarchical model, which is sampled and checked.
#
# usage: examples/demo.sh BUILD_FOLDER OUTPUT_FOLDER
set -euo pipefail
build=$1
out=$2

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

show "$build/ppl" simulate "$(dirname "$0")/demo.toml" --out "$out" --force
show "$build/ppl" fit "$out/spec.toml" --out "$out/fit" --epochs 100 --learning-rate 0.02 --force
show "$build/examples/recovery" "$out/truth.h5" "$out/fit/moments.h5"
show "$build/ppl" fit "$(dirname "$0")/schools.toml" --out "$out/schools" --force
