people: {ana: write, vic: write, zed: none}
files:
  OWNERS: "approvers: [ana]"
  zz/OWNERS: "options: {no_parent_owners: true}\napprovers: [vic]"
  .github/pacegate.yaml: "labels: {size: true}"
steps:
  - {who: zed, open: {generate: {count: 3499, path: "gen/{n}.txt"}, files: {zz/last.py: a}}}
  - {expect: {says: "and 3,498 more files", labels: size/XXL}}
  - {who: ana, comment: /approve}
  - {expect: {no_labels: approved, says: "for `zz/last.py`: needs `vic`"}}
  - {who: vic, comment: /approve}
  - {expect: {labels: approved}}
