#!/usr/bin/env bash
# Usage: scripts/lib/make-images.sh server|demo|prometheus|package...
#
# Makes images for scripts/check-deployment, with buildah and no registry. Those that
# deploy/Dockerfile and docker-compose.yml would pull are made here under the same names, from
# Debian's packages and this machine's micromamba.
source "$(dirname "$0")/common.sh"
cd "$root"

debian=$(grep -om1 'debian:[^ ]*' deploy/Dockerfile)

# make_image NAME BASE COMMAND... The command fills $container.
make_image() {
  container=$(buildah from --pull-never "$2")
  "${@:3}" >/dev/null
  buildah commit --quiet --rm "$container" "$1" >/dev/null
}

once() { buildah inspect --type image "$1" &>/dev/null || make_image "$@"; }

# It trusts the authorities that were added to this machine, which a mirror or a proxy may need.
add_debian() {
  local folder
  folder=$(buildah mount "$container")
  debootstrap --variant=minbase bookworm "$folder"
  rm "$folder"/var/cache/apt/archives/*.deb
  cp -r --parents /usr/local/share/ca-certificates "$folder"
  buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin "$container"
}

add_micromamba() { buildah copy "$container" "$(command -v micromamba)" /bin/micromamba; }

add_with_apt() {
  buildah run "$container" apt-get update
  buildah run "$container" apt-get install -y --no-install-recommends "$1"
}

add_prometheus() {
  add_with_apt prometheus
  buildah run "$container" install -d -o nobody /prometheus
  buildah config --user nobody --workingdir /prometheus --entrypoint '["prometheus"]' "$container"
}

add_package() {
  buildah copy "$container" build/farpoint_*.deb /farpoint.deb
  add_with_apt /farpoint.deb
}

once "$debian" scratch add_debian
for image; do
  case $image in
    package) make_image farpoint:package "$debian" add_package ;;
    prometheus) once "$(grep -o 'prom/prometheus:.*' docker-compose.yml)" "$debian" add_prometheus ;;
    *)
      once "$(grep -o 'mambaorg/micromamba:[^ ]*' deploy/Dockerfile)" scratch add_micromamba
      buildah build --pull-never --layers --force-rm --file deploy/Dockerfile --target "$image" \
        --build-arg CMAKE_BUILD_PARALLEL_LEVEL="${CMAKE_BUILD_PARALLEL_LEVEL:-}" \
        --tag "farpoint:$image" .
      ;;
  esac
done
