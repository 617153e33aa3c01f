# shellcheck shell=bash
# What the scripts share. They work from any directory.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export FARPOINT_TOOLS=${FARPOINT_TOOLS:-$root/build/tools}

say() { printf '%s\n' "$*" >&2; }

die() {
  say "${0##*/}: $*"
  exit 1
}

# Prints the comment at the head of the running script.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

# timed TITLE COMMAND...
timed() {
  local title=$1 start=$SECONDS
  shift
  say "== $title"
  "$@"
  say "== $title took $((SECONDS - start)) s"
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    command -v sudo >/dev/null || die "sudo is missing; as root, run: $*"
    sudo "$@"
  fi
}

# install_packages NAME... installs the Debian packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian. Going on as if you have the equivalents of: $*"
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing with apt: ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
  # Debian starts these as services on every interface. The scripts start their own, on loopback.
  for package in "${missing[@]}"; do
    if [[ $package =~ ^(prometheus|haproxy)$ && -d /run/systemd/system ]]; then
      say "Turning off the $package service that came with the package"
      as_root systemctl disable --now "$package"
    fi
  done
}

# install_lists FILE... does the same for lists in scripts/.
install_lists() {
  local packages
  mapfile -t packages < <(cd "$root/scripts" && grep -hv '^#' "$@")
  # After Debian 12, the default Boost is new enough.
  grep -qs '^12' /etc/debian_version || packages=("${packages[@]/libboost1.81-dev/libboost-dev}")
  install_packages "${packages[@]}"
}

# install_conda PREFIX LIST installs a list of conda-forge's packages in an environment.
install_conda() {
  local action=create
  [[ ! -d $1/conda-meta ]] || action=install
  micromamba "$action" --quiet --yes --prefix "$1" --file "$2" \
    --override-channels --channel conda-forge
}

# configure DIRECTORY [CMAKE OPTIONS...]
configure() {
  cmake -S "$root" -B "$1" -G Ninja --log-level=WARNING "${@:2}" >/dev/null
}

# The options that add the module for Debian's Python to a build.
# shellcheck disable=SC2034  # The scripts use it.
with_python=(-DFARPOINT_PYTHON=ON -DPython_EXECUTABLE=/usr/bin/python3)

# build DIRECTORY [TARGET...]
build() {
  ninja -C "$1" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "${@:2}" >&2
}

# Builds build/farpoint and nothing else.
build_program() {
  install_lists packages.txt
  [[ -f $root/build/build.ninja ]] || configure "$root/build" -DFARPOINT_DEVELOPER=OFF
  build "$root/build" farpoint
}

# Debian's SciPy depends on a Boost that conflicts with ours, so it and scikit-learn are only
# unpacked, in build/sklearn.
unpack_sklearn() {
  local folder=$root/build/sklearn package
  [[ ! -d $folder ]] && command -v apt-get >/dev/null || return 0
  mkdir -p "$folder.new"
  (cd "$folder.new" && apt-get download -qq python3-scipy python3-sklearn python3-sklearn-lib)
  for package in "$folder.new"/*.deb; do
    dpkg-deb --extract "$package" "$folder.new"
  done
  mv "$folder.new" "$folder"
}

# configure_sanitized address|thread configures build/address or build/thread. The first has
# UndefinedBehaviorSanitizer and the fuzzers too.
configure_sanitized() {
  local flags="-O1 -gline-tables-only -fno-sanitize-recover=all -fsanitize=$1" fuzz=OFF
  if [[ $1 == address ]]; then
    flags+=",undefined -D_GLIBCXX_ASSERTIONS" fuzz=ON
  fi
  install_lists packages.txt packages-test.txt packages-lint.txt
  CC=clang CXX=clang++ configure "$root/build/$1" -DCMAKE_BUILD_TYPE=Sanitized \
    -DCMAKE_CXX_FLAGS="$flags" -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld -DFARPOINT_FUZZ=$fuzz
  export UBSAN_OPTIONS=print_stacktrace=1
}
