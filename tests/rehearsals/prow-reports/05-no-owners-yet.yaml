people: {ana: admin, rita: read, zed: none}
steps:
  - {who: zed, open: {files: {OWNERS: "approvers: [ana]"}}}
  - {expect: {says: "No owner, for `OWNERS`: someone with write access approves"}}
  - {who: rita, comment: /approve}
  - {expect: {no_labels: approved, last_says: only someone with write access}}
  - {who: ana, comment: /approve}
  - {expect: {labels: approved}}
