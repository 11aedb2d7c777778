people: {ana: write, bo: write, zed: none}
labels: [bug]
files: {OWNERS: "approvers: [ana]"}
steps:
  - {who: zed, open: {files: {src/x.py: "x = 1"}}, webhook: lost}
  - {wait: 6m}
  - {expect: {says: NOT APPROVED}}
  - {who: ana, comment: /lgtm, webhook: lost}
  - {who: ana, inline: /approve, webhook: lost}
  - {expect: {no_labels: [lgtm, approved]}}
  - {wait: 6m}
  - {expect: {labels: [lgtm, approved]}}
  # The bot learns of this push only with the /lgtm, so it cannot tell which came first.
  - {who: zed, push: {files: {src/x.py: "x = 2"}}, webhook: lost}
  - {who: bo, comment: /lgtm}
  - {expect: {no_labels: lgtm, says: I cannot be sure that you had seen the current commit}}
  - {who: bo, comment: /lgtm}
  - {expect: {labels: lgtm}}
  - {who: zed, issue: {title: Crash, body: /label bug}, webhook: lost}
  - {wait: 6m}
  - {expect: {labels: bug}}
