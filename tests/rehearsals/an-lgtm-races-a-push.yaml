people: {ana: write, zed: none}
files: {OWNERS: "approvers: [ana]"}
steps:
  - {who: zed, open: {files: {x: a}}}
  - {who: zed, push: {files: {x: b}}, webhook: late}
  - {who: ana, comment: /lgtm}
  - {expect: {no_labels: lgtm, last_says: I cannot be sure that you had seen}}
  - {who: ana, comment: /lgtm, webhook: late}
  - {who: zed, push: {files: {x: c}}}
  - {wait: 6m}
  - {expect: {no_labels: lgtm}}
  - {who: ana, comment: /lgtm}
  - {expect: {labels: lgtm}}
