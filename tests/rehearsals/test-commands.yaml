people: {ana: write, bo: write, yan: none}
files:
  OWNERS: "approvers: [ana]"
  .github/pacegate.yaml: |
    jobs:
      lint: {run: "true"}
      unit:
        run: test -f fixed
        skip_if_only_changed: ["docs/**", "**/*.md"]
steps:
  - {who: ana, open: {files: {docs/a.txt: a, README.md: b}}}
  - {who: bo, comment: /lgtm}
  - {expect: {says: "Running `lint` on", status: success}}
  - {who: ana, comment: /retest}
  - {expect: {says: no job has failed on this commit}}
  - {who: ana, comment: /test unti}
  - {expect: {says: "there is no job `unti`. Name `all`, `lint` or `unit`."}}
  - {who: yan, comment: /test unit}
  - {expect: {says: can start builds, status: success}}
  - {who: ana, comment: "/test UNIT, lint\n/test unit"}
  - {expect: {says: ["Running `unit` and `lint` on", BUILD FAILED], status: failure}}
  # The job runs on the pull request merged onto the branch as it is now.
  - {who: bo, land: {files: {fixed: ""}}}
  - {who: ana, comment: /retest}
  - {expect: {says: "Running `unit` on", status: success}}
  - {who: bo, land: {files: {README.md: other}}}
  - {who: ana, comment: /test all}
  - {expect: {says: "cannot be merged onto main; it conflicts in README.md", status: failure}}
