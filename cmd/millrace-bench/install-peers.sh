#!/bin/sh
# Installs the engines that millrace-bench compares Millrace with into DIR, from conda-forge.
# Run again with the same packages, it does nothing.
set -eu

if [ $# -ne 1 ]; then
	echo "usage: $0 DIR" >&2
	exit 2
fi
peers=$1

cannot() {
	echo "Cannot install $what into $dir: $1." >&2
	exit 1
}

# environment WHAT DIR PACKAGE...
environment() (
	what=$1 dir=$2
	shift 2
	stamp=$dir/millrace-peers.txt
	if [ -f "$stamp" ] && [ "$(cat "$stamp")" = "$*" ]; then
		exit 0
	fi

	installer=$(command -v micromamba || command -v mamba || command -v conda) ||
		cannot "none of micromamba, mamba and conda is on PATH"

	# create replaces whatever the directory holds.
	if [ -d "$dir/conda-meta" ]; then
		action=install
	elif [ -e "$dir" ] && [ -n "$(ls -A "$dir")" ]; then
		cannot "it is neither empty nor a conda environment"
	else
		action=create
	fi

	echo "Installing $* into $dir" >&2
	"$installer" "$action" --yes --quiet --prefix "$dir" --override-channels -c conda-forge "$@" >&2 ||
		cannot "$installer could not get them from conda-forge"
	echo "$*" >"$stamp"
)

# PyFlink imports pkg_resources, which newer setuptools lack. Without pandas, DuckDB
# tries to import it on every call of a Python function.
environment "DuckDB and Flink" "$peers" apache-flink=2.1.0 'setuptools<80' openjdk=17 python-duckdb=1.5.1 pandas psutil
# PyFlink holds pyarrow back, which would slow PyIceberg.
environment PyIceberg "$peers/envs/pyiceberg" python=3.13 pyiceberg=0.11 'pyarrow>=21' sqlalchemy
