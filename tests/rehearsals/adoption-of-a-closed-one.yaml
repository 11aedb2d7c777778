installed: false
people: {ana: write, zed: none, robot: write}
files: {OWNERS: "approvers: [ana]", .github/pacegate.yaml: "ignore_commands: [/ok-to-test]"}
steps:
  - {who: zed, open: {files: {x: a}}}
  - {who: ana, comment: /approve}
  - {who: robot, label: ok-to-test}
  - {who: zed, close: true}
  - {wait: 1h}
  - {install: true}
  - {who: zed, comment: /reopen}
  - {expect: {state: open, labels: [approved, ok-to-test], says: "**APPROVED**"}}
