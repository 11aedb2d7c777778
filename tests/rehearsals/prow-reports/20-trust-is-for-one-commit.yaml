# A maintainer allows a typo fix, and its author then pushes a changed build script.
people: {ana: write, zed: none}
files:
  OWNERS: "approvers: [ana]"
  .github/pacegate.yaml: "jobs: {unit: {run: sh build.sh}}"
  build.sh: "true"
steps:
  - {who: zed, open: {files: {README.md: typo}}}
  - {who: ana, comment: /ok-to-test}
  - {who: zed, push: {files: {build.sh: "exit 7"}}}
  - {who: zed, comment: "/retest\n/test unit\n!build"}
  - {who: ana, comment: "/retest-required\n@pacegate run ci [all]"}
  - {expect: {says: [BUILD PASSED, cannot run until], never_says: status 7, needs: /ok-to-test}}
  # Trusting the whole pull request is a choice that the base branch makes.
  - who: ana
    land: {files: {.github/pacegate.yaml: "{builds: {ok_to_test: pull_request}, jobs: {unit: {run: sh build.sh}}}"}}
  - {expect: {says: status 7}}
  - {who: ana, comment: /ok-to-test cancel}
  - {who: zed, push: {files: {build.sh: "exit 8"}}}
  - {expect: {never_says: status 8, needs: /ok-to-test}}
