"""`pacegate import prow`: converts Prow's settings into a Pacegate config.

`files` reads the YAML, `scope` picks the repository, and `registry` maps each plugin to a function that adds to a
`Draft`, which `render` writes out. A setting with no equivalent is reported as "not carried", with its line.
"""
