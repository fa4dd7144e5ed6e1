name: @NAME@

on:
  push:
    branches: ["**"]
    tags: ["v*"]
  pull_request:
  schedule:
    - cron: "23 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: @NAME@-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    defaults:
      run:
        shell: bash
        working-directory: @FOLDER@
    env:
      DVC_NO_ANALYTICS: "1"
      SMOKE: ${{ github.event_name == 'push' && github.ref_type == 'branch' }}
      ASRSNAP_NO_CACHE: ${{ github.event_name == 'schedule' || github.ref_type == 'tag' }}
      ASRSNAP_NO_CONFIRM: ${{ github.event_name == 'schedule' || github.ref_type == 'tag' }}
#if public
      # Megabytes of audio in the HTML report, which whoever can see this workflow's runs can download.
      AUDIO_MB: "@AUDIO@"
#end
      # A pull request from a fork can read the caches of any branch, but not those of another pull request.
      # So only pull requests save any. If the models and the transcripts are public, or nobody can fork this
      # repository, set its variable ASRSNAP_SHARE_CACHES to true, and every job starts warm. Audio is never cached.
      SAVE_CACHES: ${{ github.event_name == 'pull_request' || vars.ASRSNAP_SHARE_CACHES == 'true' }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Restore the models
        id: models
        uses: actions/cache/restore@v5
        with:
          path: |
            ~/.cache/huggingface/hub
            ~/.cache/pip
          key: @NAME@-models-${{ hashFiles('@PREFIX@params.yaml', '@PREFIX@requirements*.txt', '@PREFIX@constraints.txt') }}
          restore-keys: @NAME@-models-
#if public
      - name: Restore the transcripts
        id: transcripts
        uses: actions/cache/restore@v5
        with:
          path: @PREFIX@.asrsnap/cache
          key: @NAME@-clips-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: @NAME@-clips-
#end
      - name: Install
        id: install
        run: @INSTALL@
#if public
      - name: Pull the audio
        env:
          DVC_CONFIG_LOCAL: ${{ secrets.DVC_CONFIG_LOCAL }}
        run: |
          if [ -f corpus.dvc ]; then
            printf '%s\n' "$DVC_CONFIG_LOCAL" >> "$(dvc root)/.dvc/config.local"
            if [ -n "$(dvc remote list)" ]; then dvc pull corpus.dvc; fi
          fi
#end
#if private
      # This project is private. Since CI is set, asrsnap prints counts only. Upload and cache nothing of .asrsnap/.
      - name: Pull the audio, the clips and the snapshots
        env:
          DVC_CONFIG_LOCAL: ${{ secrets.DVC_CONFIG_LOCAL }}
        run: |
          printf '%s\n' "$DVC_CONFIG_LOCAL" >> "$(dvc root)/.dvc/config.local"
          # DVC lists the files that it could not fetch, and their names are the clips' ids.
          dvc pull --quiet corpus.dvc clips.csv.dvc snapshots.dvc || { echo "dvc pull failed. Was this commit's data pushed?"; exit 1; }
#end
      - name: Transcribe
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
#if public
          slices=$(asrsnap slices)
#end
#if private
          slices=$(CI=false asrsnap slices 2> /dev/null || true)
#end
          if [ "$SMOKE" = true ] && grep -q '^tags=smoke ' <<< "$slices"; then
            echo "GATE_SLICE=tags=smoke" >> "$GITHUB_ENV"
            asrsnap run --slice tags=smoke
          elif [ -f corpus.dvc ]; then
            dvc repro asrsnap-report
          else
            asrsnap run
          fi
#if public
          asrsnap prune
#end
      # Saving comes before the gate, and after a failed run too, so that a red job's work is not done twice.
      - name: Save the models
        if: ${{ !cancelled() && env.SAVE_CACHES == 'true' && steps.install.outcome == 'success' && steps.models.outputs.cache-hit != 'true' }}
        uses: actions/cache/save@v5
        with:
          path: |
            ~/.cache/huggingface/hub
            ~/.cache/pip
          key: ${{ steps.models.outputs.cache-primary-key }}
#if public
      - name: Save the transcripts
        if: ${{ !cancelled() && env.SAVE_CACHES == 'true' && steps.install.outcome == 'success' }}
        uses: actions/cache/save@v5
        with:
          path: @PREFIX@.asrsnap/cache
          key: ${{ steps.transcripts.outputs.cache-primary-key }}
#end
      - name: Gate
        id: gate
        run: pytest tests/test_asrsnap.py ${GATE_SLICE:+"--asrsnap-slice=$GATE_SLICE"}
      - name: Speed
        # A runner's speed drifts, so each model is timed in turns with the one that the pull request started from.
        # This takes many runs of the model, so it waits until params.yaml has `bench:` or a baseline is committed.
        if: ${{ !cancelled() && github.event_name == 'pull_request' && steps.gate.outcome != 'skipped' }}
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          if grep -q '^bench:' params.yaml || compgen -G 'snapshots/*/bench.*.json' > /dev/null; then
            if [ -n "$(git ls-tree "$BASE" params.yaml)" ]; then asrsnap bench --against "$BASE..."; fi
          fi
      - name: Report
        id: report
        if: ${{ !cancelled() }}
        env:
          # A red gate is explained by the run; a green pull request, by what it accepted.
          BASE: ${{ steps.gate.outcome == 'success' && github.event.pull_request.base.sha || '' }}
        run: |
          mkdir -p asrsnap-out
#if public
          cp .asrsnap/runs/*.jsonl asrsnap-out/ || true
#end
          # Status 2, "could not judge", still writes a report that says why.
#if public
          asrsnap diff ${BASE:+"$BASE..."} --format html --audio-mb "$AUDIO_MB" --output asrsnap-out/report.html || test -s asrsnap-out/report.html
#end
          asrsnap diff ${BASE:+"$BASE..."} --format markdown --output asrsnap-out/comment.md || test -s asrsnap-out/comment.md
          cat asrsnap-out/comment.md >> "$GITHUB_STEP_SUMMARY"
      - name: Comment
        # A fork's token cannot write, so there the job summary is the report.
        if: ${{ !cancelled() && steps.report.outcome == 'success' && github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          issues="repos/$GITHUB_REPOSITORY/issues"
          echo '<!-- workflow: @NAME@ -->' >> asrsnap-out/comment.md
          mine='.[] | select(.user.type == "Bot" and (.body | contains("\n<!-- workflow: @NAME@ -->"))) | .id'
          comment=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$mine" | tail -n 1)
          if [ -n "$comment" ]; then
            gh api --silent --method PATCH "$issues/comments/$comment" --field body=@asrsnap-out/comment.md
          else
            gh api --silent "$issues/$NUMBER/comments" --field body=@asrsnap-out/comment.md
          fi
#if public
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: asrsnap
          path: @PREFIX@asrsnap-out

  archive:
    # Artifacts expire, and a release's files do not.
    needs: gate
    if: ${{ !cancelled() && github.ref_type == 'tag' }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: asrsnap
      - name: Attach the report to the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          mv report.html @NAME@-report.html
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes ""
          gh release upload "$GITHUB_REF_NAME" @NAME@-report.html --clobber
#end
