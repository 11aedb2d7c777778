people: {ana: write, zed: none}
labels: [pr-awaiting-response]
files:
  OWNERS: "approvers: [ana]"
steps:
  - {who: zed, open: {title: Fix, files: {a: "1"}}}
  - {who: ana, label: pr-awaiting-response}
  - {who: ana, unlabel: pr-awaiting-response}
  - {who: ana, land: {files: {.github/pacegate.yaml: "turn_labels: true"}}}
  - {expect: {labels: [pr-awaiting-review], no_labels: [pr-awaiting-response]}}
