people: {ana: write, zed: none}
labels: [Scala, Feature request, bug, docs, kind/bug, kind/Feature, area/cuda, priority/high, lgtm, do-not-merge/hold]
files:
  OWNERS: "approvers: [ana]"
  .github/pacegate.yaml: "mentions: [mxnet-label-bot]"
steps:
  - {who: zed, issue: {title: Slow, body: "It is slow.\n/kind bug feature\n/area CUDA"}}
  - {expect: {labels: [kind/bug, kind/Feature, area/cuda], never_says: APPROVALNOTIFIER}}
  - {who: zed, comment: "/remove-kind bug\n/priority high\n/label feature REQUEST"}
  - {expect: {labels: [priority/high, Feature request], no_labels: kind/bug}}
  - {who: zed, comment: "/remove-label Feature request\n/label bug docs"}
  - {expect: {labels: [bug, docs], no_labels: Feature request}}
  - {who: zed, comment: "See [this](http://example.test). @mxnet-label-bot add [scala, Feature request] thanks"}
  - {expect: {labels: [Scala, Feature request]}}
  - {who: zed, comment: "@Pacegate remove[bug]"}
  - {expect: {no_labels: bug, never_says: "@zed"}}
  - {who: zed, comment: "/label Scalla, bug"}
  - {expect: {labels: bug, no_labels: Scalla, says: "no label `Scalla`. Did you mean `Scala`?"}}
  - {who: zed, comment: "/label cuda"}
  - {expect: {says: "Did you mean `area/cuda`"}}
  - {who: ana, label: do-not-merge/hold}
  - {who: zed, comment: "@pacegate update [docs, nonsense]"}
  - {expect: {labels: [bug, Scala], says: I changed no label}}
  - {who: zed, comment: "/kind bug\n@pacegate update [docs]"}
  - {expect: {labels: [docs, do-not-merge/hold], no_labels: [bug, Scala, kind/bug, area/cuda]}}
  - {who: ana, comment: "/remove-label ' do-not-merge/hold'\n/remove-label do-not-merge/hold\n/label LGTM\n@pacegate add [approved, ok-to-test]"}
  - expect:
      labels: do-not-merge/hold
      no_labels: [lgtm, approved, ok-to-test]
      says: decides what may run or merge, so no label command changes it
  - {who: ana, comment: /lgtm}
  - {expect: {no_labels: lgtm, says: works on pull requests only}}
  - {who: zed, open: {body: "/label bug", files: {a: b}}}
  - {expect: {labels: bug}}
  - {who: ana, unlabel: bug}
  - {wait: 10m}
  - {expect: {no_labels: bug}}
