#!/usr/bin/env bash
# Freezes the public headers and the symbol versions as they are now. Run it for a release, once
# test_abi.py has passed against the old copy: what is frozen must then work for good.
set -euo pipefail
cd "$(dirname "$0")"

rm -rf frozen
mkdir -p frozen/callward
cp ../../include/callward/*.h frozen/callward
cp ../../core/libcallward.map frozen
