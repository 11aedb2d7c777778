people: {root: write, dep: write, pat: write, zed: none}
files:
  OWNERS: "filters: {'.*': {approvers: [root]}, 'go\\.mod$': {approvers: [dep]}}"
  pkg/OWNERS: "approvers: [pat]"
steps:
  - {who: zed, open: {files: {go.mod: a, pkg/x.go: b}}}
  - {who: dep, comment: /approve}
  - {expect: {no_labels: approved, says: ["for `pkg/x.go`: needs `pat`", "`/assign @pat`"]}}
  - {who: pat, comment: /approve}
  - {expect: {labels: approved}}
