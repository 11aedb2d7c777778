people: {ana: write, zed: none}
labels: [kind/bug, kind/deprecation]
files:
  x: "a\n"
  .github/pacegate.yaml: |
    labels:
      needs_rebase: true
      release_notes: true
      required: {needs-kind: {pattern: ^kind/, comment: Please say `/kind bug`.}}
steps:
  - {who: zed, issue: {title: Crash}}
  - {expect: {labels: needs-kind, last_says: Please say}}
  - {who: zed, comment: /kind bug}
  - {expect: {no_labels: needs-kind, comments: 0}}
  - {who: zed, open: {title: "[MXNET-1383][WIP] Fix", files: {x: "b\n"}, body: "/kind bug\n```release-note\n```"}}
  - expect:
      labels: [do-not-merge/work-in-progress, do-not-merge/release-note-label-needed]
      no_labels: [needs-kind, needs-rebase]
  - {who: zed, retitle: "[MXNET-1383] Fix"}
  - {who: zed, comment: /release-note-none}
  - {expect: {labels: release-note-none, needs: "Needs /lgtm, /approve.", comments: 1}}
  - {who: zed, comment: /kind deprecation}
  - {expect: {no_labels: release-note-none, last_says: A deprecation always needs one}}
  - {who: ana, comment: "/release-note-edit\n```release-note\nAction required: rename x.\n```"}
  - {expect: {labels: release-note-action-required, no_labels: do-not-merge/release-note-label-needed}}
  - {who: ana, land: {files: {x: "c\n"}}}
  - {expect: {labels: needs-rebase, needs: a rebase, last_says: "conflicts with `main` in:\n\n- `x`"}}
  - {who: ana, land: {files: {x: "a\n"}}, webhook: lost}
  - {wait: 6m}
  - {expect: {no_labels: needs-rebase, comments: 1}}
