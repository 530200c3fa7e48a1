#!/usr/bin/env bash
# Install a built wheel and a git URL into clean environments outside the checkout, and run the demo.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export MIRRORSCOPE_CACHE="$scratch/cache" HF_HOME="$scratch/hub"

run_demo() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet "$2"
  "$1/bin/python" -c 'import importlib.util as u; assert u.find_spec("torch") is None'
  "$1/bin/mirrorscope" demo --out "$1-report"
  test -s "$1-report/report.html"
  echo "$1: the demo ran; $(du -sm "$1" | cut -f1) MB installed"
}

python3 -m pip wheel --quiet --no-deps --wheel-dir wheels "$checkout"
run_demo wheel wheels/mirrorscope-*.whl
run_demo git "git+file://$checkout"
