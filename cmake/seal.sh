#!/bin/sh
# Usage: seal.sh OUTPUT LINKER-INPUTS...   See Seal.cmake.
set -eu
output=$1
shift

# Without --force-group-allocation, the final link would swap our inline functions for the host's.
"$LD" -r --force-group-allocation -o "$output.whole" "$@"

# objcopy cannot make a GNU-unique symbol local until it has been made weak.
"$NM" --defined-only "$output.whole" >"$output.symbols"
awk '$2 == "u" { print $3 } END { print "no_such_symbol" }' "$output.symbols" >"$output.unique"
"$OBJCOPY" --weaken-symbols="$output.unique" "$output.whole"

# The DW.ref.* symbols must stay global for exceptions to pass through.
awk '$3 ~ /^DW\.ref\./ ||
     ($2 ~ /^[TDB]$/ && $3 ~ /^(_ZNK?7gpuprof|gpuprof_)/ && $3 !~ /^_ZNK?7gpuprof(4impl|6format)/) { print $3 }' \
  "$output.symbols" >"$output.public"
"$OBJCOPY" --keep-global-symbols="$output.public" "$output.whole" "$output"
rm "$output.whole" "$output.symbols" "$output.unique" "$output.public"
