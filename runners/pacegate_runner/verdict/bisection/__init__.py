"""The statistics of a bisection: which two commits to measure next, and what the pairs so far show.

`analysis` reads a `state`, and runs one `search` for each metric. Commits are numbered from 0, the good one. A search
chooses pairs by the estimates of `posterior`. The bound on naming an innocent commit comes from `confirmation` alone,
so it holds even where the posterior's model is wrong.
"""
