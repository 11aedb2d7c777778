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
  # The other way: the base moves a file in, under a pull request that is ready.
  - {who: ana, land: {files: {lab/auth.py: "a\nb\nc\nd\n"}}}
  - {who: ana, open: {files: {lab/auth.py: "a\nb\nc\nD\n"}}}
  - {who: vic, comment: /lgtm}
  - {wait: 6m}
  - {expect: {status: success}}
  - {who: vic, land: {rename: {lab/auth.py: vault/auth.py}}}
  - {expect: {status: pending, says: "for `vault/auth.py`: needs `vic`"}}
