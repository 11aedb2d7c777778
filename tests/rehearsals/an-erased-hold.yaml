people: {ana: write, bo: write}
files: {OWNERS: "approvers: [bo]"}
steps:
  - {who: bo, open: {files: {x: a}}}
  - {who: ana, comment: /hold, webhook: late}
  - {who: bo, erase: 2}
  - {who: bo, push: {files: {x: b}}}
  - {wait: 6m}
  - {expect: {labels: do-not-merge/hold, needs: held by ana}}
  - {who: ana, comment: /unhold}
  - {who: bo, comment: /hold until Mnday, webhook: lost}
  - {who: bo, edit: {step: 8, to: /hold until Monday}}
  - {expect: {needs: held by bo}}
