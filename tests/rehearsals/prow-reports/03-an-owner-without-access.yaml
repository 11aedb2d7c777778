people: {ana: write, cy: none, zed: none}
files:
  OWNERS: "approvers: [ana]"
  db/OWNERS: "options: {no_parent_owners: true}\napprovers: [cy]"
steps:
  - {who: zed, open: {files: {db/x.sql: a}}}
  - {expect: {says: ["without access to this repository, so not counted: `cy`", "`/assign @ana`"]}}
  - {who: cy, comment: /approve}
  - {expect: {no_labels: approved, last_says: ["have no access", "Ask `ana`"]}}
  - {who: ana, comment: /approve}
  - {expect: {labels: approved}}
