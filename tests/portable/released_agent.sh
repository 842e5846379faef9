#!/usr/bin/env bash
# released_agent.sh glibc|musl LIB: checks a released agent against the oldest C library that it promises to run on.
# It needs the tools of `./dev test`, or for musl those of `./dev package`.
set -euo pipefail
cd "$(dirname "$0")/../.."
kind=$1 lib=$(realpath "$2") tools=$PWD/build/tools
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export SONDE_CONTINUOUS=$scratch/periods

if [[ $kind == glibc ]]; then
  newest=$(objdump -T "$lib"/libsonde*.so | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -1)
  [[ $(printf '%s\n' "$newest" GLIBC_2.28 | sort -V | tail -1) == GLIBC_2.28 ]] || { echo "The agent needs $newest." && exit 1; }
  if objdump -p "$lib"/libsonde*.so | grep -E 'R(UN)?PATH'; then exit 1; fi
  old=$tools/gcc/x86_64-conda-linux-gnu/sysroot/lib64
  [[ -e $old/libc-2.28.so ]]
  "$old/ld-linux-x86-64.so.2" --library-path "$old" "$tools/node24/bin/node" --require "$lib/sonde/node/register.js" \
    tests/programs/node/scenarios.cjs split 500
  expected='until .*;rounds .*;spin '
else
  musl-gcc -O1 -fasynchronous-unwind-tables -Wl,--eh-frame-hdr tests/portable/on_musl.c -o "$scratch/on_musl"
  LD_PRELOAD=$lib/libsonde.so SONDE_PRELOADED_PROGRAM=$scratch/on_musl "$scratch/on_musl"
  expected='^[^;]*;(main|in_thread);spin '
fi
build/bin/sonde export "$SONDE_CONTINUOUS" --format collapsed -o - |
  awk -v expected="$expected" '$0 ~ expected { sum += $NF } END { print sum " us in the known stack"; exit !(sum > 250000) }'
