people: {ana: write, zed: none}
files:
  OWNERS: "approvers: [ana]"
  .github/pacegate.yaml: "jobs: {unit: {run: 'false', matrix: [cpu]}, lint: {run: 'true'}}"
steps:
  - {who: zed, open: {files: {x: a}}}
  - {who: ana, comment: /ok-to-test}
  - {expect: {checks: {pacegate/unit/cpu: failure, pacegate/lint: success}, never_says: "[[2]"}}
  - {who: ana, rerun_check: pacegate/unit/cpu}
  - {expect: {last_says: ["[[2]", BUILD FAILED], never_says: "[[3]"}}
  - {who: ana, comment: /ok-to-test cancel}
  - {who: ana, rerun_check: all}
  - {expect: {last_says: ["@ana, about `/test all`", cannot run until], never_says: "[[3]"}}
