people: {ana: write, bo: write, zed: none, "tidy[bot]": none}
files:
  OWNERS: "approvers: [ana]\nreviewers: [bo]"
  .github/pacegate.yaml: "{reminders: {times: 2}, stale: true, review_requests: {count: 1}}"
steps:
  - {who: zed, open: {title: Fix, files: {a: "1"}}}
  - {wait: 6d}
  - {who: zed, comment: "Any news?"}
  - {expect: {comments: 1}}
  - {wait: 2d}
  - {expect: {comments: 2, last_says: ["@bo, please review it", "@ana, please `/approve`"]}}
  - {wait: 12d}
  - {expect: {comments: 2}}
  - {wait: 200d}
  - {expect: {comments: 3, state: open, no_labels: [lifecycle/stale]}}
  - {who: bo, inline: "Why?"}
  - {who: zed, comment: /snooze 2w}
  - {wait: 13d}
  - {expect: {comments: 4, last_says: I will send no reminders}}
  - {wait: 2d}
  - {expect: {comments: 5, last_says: "@zed, please answer the thread on [`a`]"}}
  - {who: "tidy[bot]", comment: Coverage is fine.}
  - {wait: 48d}
  - {expect: {labels: [lifecycle/stale], last_says: "close it in 7 days", state: open}}
  - {wait: 8d}
  - {expect: {state: closed, last_says: "`/reopen`"}}
  - {who: zed, comment: /reopen}
  - {wait: 1d}
  - {expect: {state: open, no_labels: [lifecycle/stale]}}
