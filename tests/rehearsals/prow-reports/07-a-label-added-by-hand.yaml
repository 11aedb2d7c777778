people: {ana: write, bo: write}
files: {OWNERS: "approvers: [ana]"}
steps:
  - {who: bo, open: {files: {x: a}}}
  - {who: bo, label: approved}
  - {expect: {no_labels: approved, last_says: ["@bo, I have removed `approved`", "`/approve`"], comments: 2}}
  - {who: bo, label: lgtm, webhook: lost}
  - {wait: 6m}
  - {expect: {no_labels: lgtm, last_says: "`/lgtm`", comments: 3, status: pending}}
