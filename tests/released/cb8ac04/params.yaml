models:
  listed: {engine: file, source: listed.jsonl, options: {timestamps: true}}
  counter: {engine: python, source: "counter:transcribe", options: {language: clip, timeout: 30}}
  clock: {engine: python, source: "counter:listen", options: {live: {chunk: 0.05}}}
normalizer:
  version: 2
  drop_fillers: true
  equivalences:
    - [quay, key]
tolerance:
  error_rise: 0.01
  repeated_fault: 5
  slices:
    site=north: {preset: strict}
  clips:
    quay: {excuse: the gulls drown the reader}
  models:
    clock: {delay_rise: 0.4}
bench: {repeats: 7, clips: 2, loads: [2], worse_by: 1000}
