people: {ana: write, zed: none}
files: {OWNERS: "approvers: [ana]"}
steps:
  - {who: zed, open: {files: {x: a}}}
  - {who: ana, comment: /lgtm, webhook: lost}
  - {wait: 11m}
  - {expect: {labels: lgtm, comments: 1}}
  - {who: zed, push: {files: {x: b}}}
  - {who: ana, comment: /lgtm, webhook: lost}
  - {who: zed, push: {files: {x: c}}, webhook: lost}
  - {wait: 11m}
  - {expect: {no_labels: lgtm, last_says: I cannot be sure that you had seen, comments: 3}}
