people: {ana: write, bo: write, zed: none}
files:
  OWNERS: "approvers: [bo]"
  crypto/OWNERS: "min_approvers: 2\napprovers: [ana]"
steps:
  - {who: zed, open: {files: {crypto/aes/x.py: a}}}
  - {expect: {says: "`/assign @ana @bo`"}}
  - {who: ana, comment: "/approve\n/approve"}
  - {expect: {no_labels: approved, says: "needs 1 more of `bo`"}}
  - {who: bo, comment: /approve}
  - {expect: {labels: approved}}
  - {who: zed, push: {files: {crypto/OWNERS: "min_approvers: 3\napprovers: [ana]"}}}
  - {expect: {last_says: "is 3, but only 2 can approve here"}}
