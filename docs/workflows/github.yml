# Save as .github/workflows/knowable.yml. Replace OWNER with the account that hosts knowable.
name: knowable
on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency: knowable-${{ github.event.pull_request.number }}

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/knowable@main
