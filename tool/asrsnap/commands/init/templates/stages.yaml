asrsnap:
  foreach: ${models}
  do:
    # DVC cannot see a library upgrade, so this always runs; asrsnap's own cache makes that cheap.
    # corpus/ is not listed: DVC would rewrite corpus.dvc to match the disk, dropping audio not yet pulled.
    cmd: asrsnap run ${key}
    always_changed: true
    deps:
      - clips.csv
    params:
      - params.yaml:
    metrics:
      - metrics/${key}.json:
          cache: false
    plots:
      - metrics/slices/${key}.json:
          cache: false
          template: bar_horizontal
          x: error_rate
          y: slice
asrsnap-report:
  cmd: asrsnap diff --format html --output .asrsnap/report.html
  always_changed: true
  deps:
    - metrics
