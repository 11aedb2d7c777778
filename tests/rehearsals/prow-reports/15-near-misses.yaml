people: {ana: write, zed: none}
files: {OWNERS: "approvers: [ana]"}
steps:
  - {who: zed, open: {files: {x: a}}}
  - {who: ana, comment: /lgtm thanks}
  - {expect: {no_labels: lgtm, last_says: "the syntax is `/lgtm`, with nothing else on its line"}}
  - {who: ana, comment: /aprove}
  - {expect: {no_labels: approved, last_says: "Did you mean `/approve`?"}}
  - {who: ana, comment: "/usr/bin/python\n/gemini review\n/rebase\n/tmp\n/tests\n/kinda bug"}
  - {expect: {comments: 3}}
  - {who: ana, comment: "> Is it ready?\n/approve"}
  - {expect: {no_labels: approved, last_says: part of the quote}}
  - {who: ana, comment: "It returns Vec<Style>.\n\n/hold cancel-token handling is wrong"}
  - {expect: {labels: do-not-merge/hold, comments: 4}}
