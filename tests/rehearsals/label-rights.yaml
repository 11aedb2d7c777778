people: {ana: write, lee: read, zed: none}
teams: {leads: [lee]}
labels: [sig/node, team/gpu, triage/accepted, backport, wontfix, docs]
organization_files:
  .github/pacegate.yaml: |
    labels:
      families: [team]
      allowed: [sig/*, team/*, triage/*, docs]
files: {.github/pacegate.yaml: "labels: {restricted: {backport: [playground/leads]}}"}
steps:
  - {who: zed, issue: {body: "/sig node\n/team gpu\n/triage accepted\n/label backport, wontfix"}}
  - expect:
      labels: [sig/node, team/gpu]
      no_labels: [triage/accepted, backport, wontfix]
      last_says: [members of the organisation, "only `playground/leads` can change `backport`", "cannot set `wontfix`"]
  - {who: lee, comment: "/triage accepted\n/label backport"}
  - {who: zed, comment: "@pacegate update [docs]"}
  - {expect: {labels: [docs, backport, triage/accepted], no_labels: [sig/node, team/gpu]}}
