people: {ana: write, bo: write, zed: none}
files: {OWNERS: "approvers: [ana]"}
steps:
  - {who: zed, open: {files: {src/x.py: "x = 1"}}}
  - {who: ana, comment: Looking}
  - {who: bo, edit: {step: 2, to: "/approve\n/lgtm"}}
  - {who: ana, comment: Still looking, webhook: lost}
  - {who: bo, edit: {step: 4, to: "/approve\n/lgtm"}, webhook: lost}
  - {wait: 6m}
  - {who: bo, label: approved}
  - {who: bo, label: lgtm}
  - {expect: {no_labels: [approved, lgtm], status: pending}}
  - {who: ana, comment: "```\n/approve\n```\n> /lgtm\n\n<!--\n/approve\n-->\nUse `/lgtm`."}
  - {expect: {no_labels: [approved, lgtm]}}
  - {who: ana, comment: "/approve\n/lgtm"}
  - {who: bo, edit: {step: 12, to: thanks}}
  - {who: bo, unlabel: approved}
  - {expect: {labels: [approved, lgtm]}}
  - {who: bo, comment: /lgtm cancel}
  - {who: bo, erase: 16}
  - {wait: 8d}
  - {expect: {labels: approved, no_labels: lgtm}}
