people: {ana: write, bo: write, cy: write, di: write, zed: none}
files: {OWNERS: "reviewers: [ana, bo]\napprovers: [cy, di]"}
steps:
  - {who: zed, open: {files: {x: a}}}
  - {who: zed, draft: true}
  - {expect: {labels: do-not-merge/work-in-progress, needs: to leave draft}}
  - {who: ana, review: comment, comment: Hm}
  - {who: zed, ready: true}
  - {who: zed, comment: /auto-cc}
  - {expect: {reviewers: [bo], no_labels: do-not-merge/work-in-progress, last_says: enough reviewers}}
