# With over ten labels to remove, the bot removes only those that GitHub shows.
people: {ana: write}
labels: [bug, docs, l1, l2, l3, l4, l5, l6, l7, l8, l9, l10, l11, l12]
files: {OWNERS: "approvers: [ana]"}
steps:
  - {who: ana, issue: {title: Slow, body: "/label bug"}}
  - {expect: {labels: [bug]}}
  - {who: ana, comment: "@pacegate update [docs]"}
  - {expect: {labels: [docs], no_labels: [bug]}}
