#!/bin/sh
# Builds this repository's corpus, adding only what is missing. It needs Piper on PATH, and Debian's apt-get.
set -eu
cd "$(dirname "$0")/.."

asrsnap synth recipe/sentences.csv

# The recorded prompts come out of Debian's packages, which are unpacked and not installed. See CREDITS.md.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for language in es fr it; do
    (cd "$scratch" && apt-get download "asterisk-core-sounds-$language-g722")
    dpkg-deb --extract "$scratch/asterisk-core-sounds-$language-g722"_*.deb "$scratch"
done
mv "$scratch/usr/share/asterisk/sounds" "$scratch/prompts"
cp recipe/prompts.csv "$scratch/prompts"
asrsnap add "$scratch/prompts/prompts.csv"

asrsnap augment --slice tags=dose --sample 2 --snr 20 --snr 10 --snr 0
asrsnap augment --slice tags=name --telephone
asrsnap augment --slice tags=name --sample 2 --reverb 0.6
asrsnap augment --silence 2
