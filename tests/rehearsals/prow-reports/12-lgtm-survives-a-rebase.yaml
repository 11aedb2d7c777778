people: {ana: write, bo: write}
files: {OWNERS: "approvers: [ana]", x.py: "a\nb\nc\nd\ne\n"}
steps:
  - {who: bo, open: {files: {x.py: "a\nb\nc\nd\nnew\ne\n"}}}
  - {who: bo, push: {files: {y.py: "y\n"}}}
  - {who: ana, comment: /lgtm}
  - {who: ana, land: {files: {x.py: "a\nB\nB\nc\nd\ne\n"}}}
  - {who: bo, rebase: true}
  - {who: bo, squash: true}
  - {who: ana, land: {files: {z.py: z}}}
  - {who: bo, merge_base: true}
  - {expect: {labels: lgtm, never_says: no longer counts}}
  # The same line in another place is another patch.
  - {who: bo, push: {files: {x.py: "new\na\nB\nB\nc\nd\ne\n"}}}
  - {expect: {no_labels: lgtm, last_says: ["lgtm from `ana` no longer counts", "the patch has changed"]}}
  - {who: ana, comment: /lgtm}
  - {who: bo, push: {files: {y.py: "y \n"}}}
  - {expect: {no_labels: lgtm, comments: 3}}
  - {who: ana, comment: /lgtm}
  - {who: ana, land: {branch: release, files: {NEWS: a}}}
  - {who: bo, retarget: release}
  - {expect: {no_labels: lgtm, last_says: "now targets `release`"}}
