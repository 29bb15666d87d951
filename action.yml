name: knowable review
description: Comment on the data leaks that a pull request introduces. Nothing from the pull request is run.
branding:
  icon: clock
  color: blue

inputs:
  token:
    description: "A token with `pull-requests: write`. With a read-only one, leaks become annotations and a job summary."
    default: ${{ github.token }}
  trace:
    description: A file that `knowable trace --format json --output FILE` wrote in another job, to include in the summary.
    default: ""
  fail-on-leaks:
    description: Whether the step fails when the pull request introduces a leak.
    default: "true"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    # Isolated and outside the checkout, where a pull request's `pip.py` or `venv.py` would be imported.
    - name: Install knowable
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv knowable
        knowable/bin/python -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    - name: Fetch both sides
      shell: bash
      env:
        BASE: ${{ github.event.pull_request.base.sha }}
        HEAD: ${{ github.event.pull_request.head.sha }}
      run: |
        if [ -z "$HEAD" ]; then
          echo "::error::knowable review needs a pull_request or pull_request_target event"
          exit 2
        fi
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
          git fetch --quiet --no-tags --no-recurse-submodules --unshallow origin "$BASE" "$HEAD"
        elif ! git merge-base "$BASE" "$HEAD" > /dev/null 2>&1; then
          git fetch --quiet --no-tags --no-recurse-submodules origin "$BASE" "$HEAD"
        fi

    - name: Review
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        TRACE: ${{ inputs.trace }}
        FAIL_ON_LEAKS: ${{ inputs.fail-on-leaks }}
      run: |
        command=("$RUNNER_TEMP/knowable/bin/knowable" review)
        if [ -n "$TRACE" ]; then command+=(--trace "$TRACE"); fi
        if [ "$FAIL_ON_LEAKS" = false ]; then command+=(--exit-zero); fi
        "${command[@]}"
