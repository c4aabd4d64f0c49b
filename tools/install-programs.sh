#!/usr/bin/env bash
# Installs the programs that tests drive, from conda-forge, into .tools/ in the checkout or into $DOVETAIL_TOOLS.
# Arguments name other packages to install instead.
set -euo pipefail

packages=(etcd=3.4.16 kubernetes-server=1.34.3 actionlint=1.7 kubernetes-client=1.34.3 kustomize=5.8 kubernetes-helm=4.2)
(($# == 0)) || packages=("$@")
prefix=${DOVETAIL_TOOLS:-$(cd "$(dirname "$0")/.." && pwd)/.tools}
[[ $prefix == /* ]] || prefix=$PWD/$prefix
stamp=$prefix/.installed

if [[ -f $stamp && $(<"$stamp") == "${packages[*]}" ]]; then
    exit 0
fi

installer=$(type -P micromamba || type -P mamba || type -P conda) || {
    echo "error: the programs are installed with micromamba, mamba or conda, and none is on PATH" >&2
    echo "help: install one of them, or put the programs of these packages on PATH: ${packages[*]}" >&2
    exit 1
}

if [[ -d $prefix/conda-meta ]]; then
    verb=install
elif [[ ! -e $prefix ]] || rmdir "$prefix" 2>/dev/null; then
    verb=create
else
    # `conda create --yes` would wipe the folder.
    echo "error: $prefix exists and is not a conda environment" >&2
    echo "help: move it away, or set DOVETAIL_TOOLS to a new folder" >&2
    exit 1
fi

"$installer" "$verb" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}"
echo "${packages[*]}" >"$stamp"
echo "installed ${packages[*]} in $prefix"
