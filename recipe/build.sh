#!/bin/sh
# Builds this repository's corpus. It needs espeak-ng and Piper on PATH, and adds only what is missing.
set -eu
cd "$(dirname "$0")/.."

asrsnap synth recipe/sentences.csv
asrsnap augment --slice tags=dose --sample 3 --snr 20 --snr 10 --snr 0
asrsnap augment --slice tags=name --telephone
asrsnap augment --slice tags=name --sample 2 --reverb 0.6
asrsnap augment --silence 2 --noise white
