#!/bin/sh
# Installs whatever the tests need and this machine lacks, then runs them all. Arguments go to `cargo test`.
set -eu
cd "$(dirname "$0")"

.ci/install gfortran mpi chromium node numpy simgrid
[ -d node_modules ] || npm ci --no-audit --no-fund
exec cargo test --workspace --no-fail-fast "$@"
