# tests/bot/features/contributor/test_dco.py runs the command that is offered here.
people: {hal: none}
files: {.github/pacegate.yaml: "dco: true"}
steps:
  - who: hal
    open:
      files: {a: "1"}
      identity: Hal <7+hal@users.noreply.github.com>
      message: "Update a\n\nSigned-off-by: Hal <hal@work.example>"
  - expect:
      checks: {pacegate/dco: failure}
      says:
        - "is signed off by `Hal <hal@work.example>`, but its author is `Hal <7+hal@users.noreply.github.com>`"
        - without a force-push
        - hereby add my Signed-off-by
