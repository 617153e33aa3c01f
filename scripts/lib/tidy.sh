#!/usr/bin/env bash
# Usage: tidy.sh FILE...
#
# clang-tidy spends nearly all its time in the libraries' headers, so a folder's files are first
# checked joined into one. If that draws a complaint they are checked one by one, which decides.
source "$(dirname "$0")/common.sh"
cd "$root"

# Prints the folder's files unless they pass together. The joined text stands in for the first file,
# and so gets its compiler flags.
try_together() {
  local files joined=$scratch/${1//\//-}
  mapfile -t files < <(awk -F '\t' -v group="$1" '$1 == group {print $2}' "$scratch/joinable")
  if ((${#files[@]} > 1)); then
    cat "${files[@]}" >"$joined.cc"
    printf '{"version": 0, "roots": [{"type": "file", "name": "%s", "external-contents": "%s"}]}' \
      "$PWD/${files[0]}" "$joined.cc" >"$joined.json"
    clang-tidy -p build/lint --vfsoverlay="$joined.json" --checks=-readability-duplicate-include \
      "${files[0]}" >"$joined.log" 2>&1 && return
    echo "Checking $1 file by file; together:" >&2
    grep -o 'error: .*' "$joined.log" >&2
  fi
  printf '%s\n' "${files[@]}"
}

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
export scratch
export -f try_together
each=(xargs -r -d '\n' -n 1 -P "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}")

# These clash with their neighbours: by a system header, by Highway's, or as whole programs.
alone='<linux/tcp.h>|foreach_target.h|^int main|LLVMFuzzerTestOneInput'
# Each line is a group and a file. The build joins the folders of data/formats too.
{ grep -LE "$alone" "$@" || true; } |
  sed -E 's,^(data/formats)/[^/]*/[^/]*$,\1\t&,; t; s,^(.*)/[^/]*$,\1\t&,' >"$scratch/joinable"
grep -lE "$alone" "$@" >"$scratch/singly" || true
# shellcheck disable=SC2016  # The inner shell expands it.
cut -f1 "$scratch/joinable" | sort -u |
  "${each[@]}" bash -c 'try_together "$1"' - >>"$scratch/singly"
"${each[@]}" clang-tidy -p build/lint --quiet <"$scratch/singly" 2>&1 | sed '/warnings\? generated/d'
