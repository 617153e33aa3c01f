#!/usr/bin/env bash
# Usage: scripts/lib/copy-runtime.sh PREFIX FOLDER
#
# Copies the program out of the environment of scripts/build-with-conda, with only the libraries
# that it loads. Their packages' records and licences come too.
source "$(dirname "$0")/common.sh"
(($# == 2)) || { usage && exit 2; }
out=$(realpath -m "$2")
cd "$1"

mkdir -p "$out/lib" "$out/conda-meta"
cp -r --parents bin/farpoint share/farpoint share/doc/farpoint "$out"
for library in $(ldd bin/farpoint | awk -v prefix="$PWD/" 'index($3, prefix) == 1 { print $3 }'); do
  cp "$library" "$out/lib"
  grep -lF "\"lib/${library##*/}\"" conda-meta/*.json | xargs cp -t "$out/conda-meta"
done
for record in "$out"/conda-meta/*.json; do
  package=$(grep -oP '"extracted_package_dir": "\K[^"]*' "$record")
  [[ ! -d $package/info/licenses ]] || cp -r "$package/info/licenses" "$out/share/doc/${package##*/}"
done
