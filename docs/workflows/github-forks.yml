# Comments on pull requests from forks too. Replace OWNER with the account that hosts knowable.
# This job holds a write token: add no step that checks out, installs or runs the pull request's code.
name: knowable
on: pull_request_target

permissions:
  contents: read
  pull-requests: write

concurrency: knowable-${{ github.event.pull_request.number }}

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4 # your own branch; the pull request is only fetched, as data
      - uses: OWNER/knowable@main
