people: {ana: write, zed: write}
files:
  OWNERS: "approvers: [ana]"
  .github/pacegate.yaml: "{cla: {status: license/cla}, turn_labels: true}"
steps:
  - {who: zed, open: {title: Fix, files: {a: "1"}}}
  - {expect: {needs: license/cla (expected), checks: {pacegate/cla: pending}}}
  - {workflow: {name: Mine, jobs: {license/cla: success}}}      # a pull request's own workflow proves nothing
  - {expect: {needs: license/cla (expected)}}
  - {status: {license/cla: pending}}
  - {who: zed, comment: /sign-cla 1}
  - {expect: {labels: [pr-awaiting-response], last_says: another service}}
  - {status: {license/cla: success}}
  - {expect: {never_needs: license/cla, checks: {pacegate/cla: success}, labels: [pr-awaiting-review]}}
