people: {ana: write, bo: write}
labels: [bug]
files:
  OWNERS: "approvers: [ana]"
  .github/pacegate.yaml: "jobs:\n  unit:\n    runn: pytest\n"
steps:
  - {who: bo, open: {files: {x: a}}}
  - {who: ana, comment: "/lgtm\n/approve\n/label bug\n/test unit"}
  - expect:
      labels: [lgtm, approved, bug]
      status: failure
      says: [".github/pacegate.yaml:3: jobs.unit.runn: unknown key; did you mean 'run'?", no job can run while]
  - {who: ana, land: {files: {.github/pacegate.yaml: "jobs: {unit: {run: 'true'}}"}}}
  - {expect: {says: [is valid now, BUILD PASSED], never_says: unknown key, status: success}}
  - {who: ana, land: {files: {.github/pacegate.yaml: "jobs: ["}}}
  - {expect: {status: failure}}
  - {who: ana, open: {title: Repair, files: {.github/pacegate.yaml: "jobs: [1]"}}}
  - {expect: {says: "This pull request's `.github/pacegate.yaml` has errors", status: failure}}
  - {who: ana, push: {files: {.github/pacegate.yaml: "jobs: {}"}}}
  - {who: bo, comment: /lgtm}
  - {expect: {status: success}}
  - {who: ana, land: {files: {.github/pacegate.yaml: "jobs: {a: 1}"}}}
  - {expect: {status: failure, says: is broken}}
