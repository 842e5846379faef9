#!/usr/bin/env bash
# fuzz.sh FUZZER PROGRAMS READER [libFuzzer options]: fuzzes one reader, starting from the project's own files.
set -euo pipefail
fuzzer=$1 programs=$2 reader=$3
shift 3
recordings=$(dirname "$0")/../recordings
corpus=$(mktemp -d)
trap 'rm -rf "$corpus"' EXIT

case $reader in
  recording) cp "$recordings"/*.sonde "$corpus" ;;
  records) tail -c +37 "$recordings/v1-every-record.sonde" >"$corpus/seed" ;;
  elf) cp "$programs/libsandwich.so" "$programs/libsandwich.so.debug" "$corpus" ;;
  eh_frame) objcopy -O binary -j .eh_frame_hdr -j .eh_frame "$programs/libsandwich.so" "$corpus/seed" ;;
  unwind_info) printf '\x01\x06\x03\x00\x06\x22\x02\x30\x01\x50\x5b\x5d\xc3' >"$corpus/seed" ;;
  pdb) cp "$programs/Scenarios.pdb" "$programs/Other.pdb" "$corpus" ;;
  assembly) cp "$programs/Scenarios.dll" "$programs/Red.dll" "$corpus" ;;
  imports)
    for format in collapsed pprof cpuprofile ark; do
      "$programs/../bin/sonde" export "$recordings/v1-every-record.sonde" --format $format -o - 2>/dev/null | zcat -f |
        sed -E 's/("(samples|timeDeltas)":\[[0-9]+,[0-9]+)[0-9,]*/\1/g' >"$corpus/$format"
    done
    ;;
  scripts) printf '%s' '{"sources":["a.ts"],"names":["f"],"mappings":"AAAA,IAACA;;EACE,C"}' >"$corpus/seed" ;;
  heap_graph) printf '\x02\x08\x00\x02\x00\x08\x01\x06\x02\x02\x01\x02\x01\x00\x02\x01' >"$corpus/seed" ;;
esac
SONDE_FUZZ=$reader "$fuzzer" -rss_limit_mb=1024 -malloc_limit_mb=256 -timeout=20 -verbosity=0 -print_final_stats=1 \
  -artifact_prefix="$(dirname "$fuzzer")/$reader-" "$@" "$corpus"
