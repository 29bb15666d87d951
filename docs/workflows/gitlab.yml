# Add to .gitlab-ci.yml. Replace OWNER with the account that hosts knowable.
# New leaks fail the job and appear in the merge request's Code Quality widget. No token is needed.
knowable:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  before_script:
    - pip install git+https://github.com/OWNER/knowable
  script:
    - >-
      knowable review --dry-run
      --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
      --head "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"
      --format gitlab --output gl-code-quality-report.json
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
