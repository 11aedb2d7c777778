people: {ana: write, bo: write}
files: {OWNERS: "approvers: [bo]"}
steps:
  - {who: bo, open: {files: {x: a}}}
  - {who: ana, comment: /hold, webhook: late}
  - {who: bo, erase: 2}
  - {who: bo, push: {files: {x: b}}}
  - {wait: 6m}
  - {expect: {labels: do-not-merge/hold, needs: held by ana}}
