people: {ana: write, di: write, zed: none}
teams: {core: [ana]}
organization_files: {OWNERS_ALIASES: "aliases: {leads: [playground/core]}"}
files: {OWNERS: "approvers: [leads, playground/gone]"}
steps:
  - {who: zed, open: {files: {x: a}}}
  - {who: di, comment: /approve}
  - {expect: {no_labels: approved, says: ["Ask `ana`", "I may not see: `playground/gone`"]}}
  - {who: di, join: core, webhook: lost}
  - {who: di, comment: "/approve\n/lgtm"}
  - {expect: {labels: approved, status: success}}
  - {who: di, leave: core}
  - {expect: {no_labels: approved, status: pending}}
  - {who: ana, comment: "/approve\n/hold"}
  - {who: ana, leave: core}
  - {expect: {no_labels: approved}}
