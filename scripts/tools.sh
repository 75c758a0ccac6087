#!/usr/bin/env bash
# Installs the programs that the tests need from conda-forge, each group into .tools/GROUP.
# A group that is already there, with the same packages, is left alone.
set -euo pipefail

# One line a group. If it needs more than packages, define finish_GROUP, which is given the group's folder.
declare -A PACKAGES=(
  [aws]='moto=5.1.22 cfn-lint=1.47.1 flask flask-cors'
  [gcp]='opentofu=1.11.5 terraform-provider-google=7.33.0'
  [kubernetes]='kubernetes-server=1.34.3 etcd=3.4.16'
  [node24]='nodejs=24'
  [postgres]='postgresql=18.6'
  [terraform]='terraform=1.15.5 opentofu=1.11.5 terraform-provider-openstack=1.31.0
    terraform-provider-cloudinit=2.4.0 terraform-provider-local=2.9.0 terraform-provider-null=3.3.0
    terraform-provider-random=3.9.0 terraform-provider-template=2.2.0 terraform-provider-time=0.14.0
    terraform-provider-tls=4.3.0'
)
# Only the benchmark and the comparisons with Terraform and OpenTofu need these, so `all` leaves them out.
ON_REQUEST=(terraform)

tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"

fail() {
  echo "$1" >&2
  exit 2
}

# Lets OpenTofu take the provider from this folder, with no network.
finish_gcp() {
  cp -al "$1/plugins/registry.terraform.io" "$1/plugins/registry.opentofu.org"
  printf 'provider_installation {\n  filesystem_mirror { path = "%s/plugins" }\n}\n' "$1" >"$1/offline.tfrc"
}

finish_terraform() {
  printf 'provider_installation {\n  filesystem_mirror { path = "%s/plugins" }\n}\n' "$1" >"$1/offline.tfrc"
}

install_group() {
  local group=$1 folder="$tools/$1" wanted
  wanted="${PACKAGES[$group]} $(declare -f "finish_$group" || true)"
  [[ -f $folder/.installed && $(<"$folder/.installed") == "$wanted" ]] && return
  command -v micromamba >/dev/null || fail 'This needs micromamba: https://mamba.readthedocs.io'
  echo "Installing $group: ${PACKAGES[$group]}" >&2
  rm -rf "$folder"
  # shellcheck disable=SC2086 # Each package is a word.
  micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge ${PACKAGES[$group]}
  if declare -F "finish_$group" >/dev/null; then "finish_$group" "$folder"; fi
  printf %s "$wanted" >"$folder/.installed"
}

(($# > 0)) || fail "Usage: scripts/tools.sh all | GROUP...   Groups: ${!PACKAGES[*]}"
if [[ $1 == all ]]; then
  set --
  for group in "${!PACKAGES[@]}"; do [[ " ${ON_REQUEST[*]} " == *" $group "* ]] || set -- "$@" "$group"; done
fi
for group; do
  [[ -v PACKAGES[$group] ]] || fail "There is no group \"$group\". Groups: ${!PACKAGES[*]}"
done

mkdir -p "$tools"
for group; do
  (
    # Two runs at once would each remove the other's half-made folder.
    if command -v flock >/dev/null; then flock 9; fi
    install_group "$group"
  ) 9>"$tools/$group.lock"
done
