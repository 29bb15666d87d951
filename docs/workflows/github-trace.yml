# Traces a backtest in a job that cannot write, and hands the result to the review as a file.
# Replace OWNER with the account that hosts knowable. Never change the trigger to pull_request_target.
name: knowable
on: pull_request

permissions:
  contents: read

concurrency: knowable-${{ github.event.pull_request.number }}

jobs:
  trace:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }} # the merge commit has other line numbers
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt git+https://github.com/OWNER/knowable
      - run: knowable trace --format json --output "$RUNNER_TEMP/trace.json" backtest.py
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: trace
          path: ${{ runner.temp }}/trace.json

  review:
    needs: trace
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        continue-on-error: true # the review says so if there is no result
        with:
          name: trace
          path: ${{ runner.temp }}/trace
      - uses: OWNER/knowable@main
        with:
          trace: ${{ runner.temp }}/trace/trace.json
