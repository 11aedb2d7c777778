people: {ana: write, bo: write, dee: write, zed: none}
teams: {docs: [dee]}
files: {.github/CODEOWNERS: "*.py @Ana\n/docs/ @playground/docs  # the writers\n"}
steps:
  - {who: zed, open: {files: {src/x.py: a, docs/conf.py: b, README: c}}}
  - {who: ana, comment: /approve}
  - {expect: {no_labels: approved, says: "for `docs/conf.py`: needs `dee`", reviewers: []}}
  - {who: dee, review: approve}
  - {expect: {labels: approved}}
  - {who: zed, push: {files: {.github/CODEOWNERS: "* @ana\n!docs @bo"}}}
  - {expect: {says: "CODEOWNERS#L2): GitHub has no ! patterns", status: failure}}
  - {who: bo, land: {files: {.github/CODEOWNERS: "/.github/ @ana"}}}
  - {who: bo, open: {files: {lib/OWNERS: "approvers: [bo]"}}}
  - {expect: {no_labels: approved, says: ["for `lib/OWNERS`: needs `ana`", turns CODEOWNERS off]}}
