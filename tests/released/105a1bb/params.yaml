models:
  listed: {engine: file, source: listed.jsonl, options: {timestamps: true}}
  counter: {engine: python, source: "counter:transcribe", options: {language: clip, timeout: 30}}
normalizer:
  version: 1
  drop_fillers: true
  equivalences:
    - [quay, key]
tolerance:
  error_rise: 0.01
  dropped_run: 5
  slices:
    site=north: {max_error_rate: 2e-1}
  clips:
    story: {excuse: the wind drowns the reader}
  models:
    counter: {slices: {site=north: {max_error_rate: null}}}
bench: {repeats: 7, clips: 2, loads: [2], worse_by: 1000}
