people: {ana: write, bo: write}
files:
  OWNERS: "approvers: [leads]\nreviewers: [readers]"
  OWNERS_ALIASES: "aliases: {leads: [bo], readers: [ana]}"
steps:
  - {who: ana, open: {files: {OWNERS_ALIASES: "aliases:\n  leads: [bo]\n  readers: ana bo"}}}
  - expect:
      labels: do-not-merge/invalid-owners-file
      status: failure
      says: ["`OWNERS_ALIASES:3`", "OWNERS_ALIASES#L3): expected one login"]
  - {who: ana, push: {files: {OWNERS_ALIASES: "aliases:\n  leads: [bo]\n  readers: {}"}}}
  - {expect: {no_labels: do-not-merge/invalid-owners-file, never_says: have errors}}
  - {who: ana, land: {files: {OWNERS_ALIASES: "aliases:\n  leads: [bo]\n  readers: {}"}}}
  - {who: bo, comment: /approve}
  - {expect: {labels: approved}}
