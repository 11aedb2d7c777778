people: {ana: write}
files:
  OWNERS: "approvers: [ana]"
  .github/pacegate.yaml: "lgtm: {required: 0}"
steps:
  - {who: ana, open: {files: {x: a}, body: /approve}}
  - {workflow: {name: CI, jobs: {test: success}}}
  - {status: {dco: success}}
  - {expect: {status: success}}
  - {who: ana, push: {files: {x: b}}}
  - {who: ana, push: {files: {x: c}}}
  - {status: {dco: success}}
  - {expect: {labels: approved, status: pending, needs: Needs CI (expected).}}
  - {workflow: {name: CI, jobs: {other: success}}}
  - {expect: {status: success}}
  # A new pull request expects what the last one had, until it is clear that a path filter has skipped it.
  - {who: ana, open: {files: {README.md: hi}, body: /approve}}
  - {wait: 80s}
  - {expect: {status: pending, needs: "Needs CI (expected), dco (expected)."}}
  - {wait: 10s}
  - {expect: {status: success}}
