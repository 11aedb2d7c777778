people: {ana: write, vic: write, zed: none}
files:
  OWNERS: "approvers: [ana]"
  vault/OWNERS: "options: {no_parent_owners: true}\napprovers: [vic]"
  vault/key.py: "secret = 1"
steps:
  - {who: zed, open: {rename: {vault/key.py: key.py}}}
  - {who: ana, comment: /approve}
  - {expect: {no_labels: approved, says: "for `vault/key.py`: needs `vic`"}}
  - {who: vic, comment: /approve}
  - {expect: {labels: approved}}
