people: {ana: write, zed: none}
files: {OWNERS: "approvers: [ana]"}
steps:
  - {who: zed, open: {files: {x: a}, body: "<!--\n/assign ana\n-->\n```\n/hold\n```"}}
  - {expect: {assignees: [], no_labels: do-not-merge/hold, comments: 1}}
