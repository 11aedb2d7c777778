postsubmits:
  a/b: []
presubmits:
  a/b: []
tide:
  queries:
  - includedBranches:
    - main
    labels: &id001
    - lgtm
    - approved
    milestone: v2
    repos: &id002
    - a/b
  - excludedBranches:
    - main
    labels: *id001
    repos: *id002
