#!/usr/bin/env bash
# Usage: scripts/lib/make-manylinux.sh WHEEL TERMS
#
# Replaces a wheel with one that holds the Debian libraries that it needs, their licences, and the
# file TERMS. It needs auditwheel, patchelf and wheel.
source "$(dirname "$0")/common.sh"
(($# == 2)) || { usage && exit 2; }

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
wheel unpack --dest "$work/files" "$1" >/dev/null
module=$(echo "$work"/files/*/farpoint/*.so)
licences=$(echo "$work"/files/*/*.dist-info)/licenses
install -D -m 644 "$2" "$licences/farpoint"

mkdir "$work/lib"
for library in $(ldd "$module" | grep -vP 'lib(c|m|gcc_s|stdc\+\+)\.so' | grep -oP '=> \K\S+'); do
  package=$(dpkg-query --search "*/${library##*/}" | cut -d: -f1)
  cp "/usr/share/doc/$package/copyright" "$licences/$package"
  cp "$library" "$work/lib"
done

# auditwheel takes libz.so.1 for granted. Under another name, it is copied like the others.
mv "$work"/lib/{libz,libzlib}.so.1
patchelf --replace-needed libz.so.1 libzlib.so.1 "$module" "$work"/lib/*

wheel pack --dest-dir "$work" "$work"/files/* >/dev/null
LD_LIBRARY_PATH=$work/lib auditwheel repair --wheel-dir "$(dirname "$1")" "$work"/*.whl \
  2>"$work/log" || die "$(<"$work/log")"
rm "$1"
