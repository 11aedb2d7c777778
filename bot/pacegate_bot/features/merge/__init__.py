"""Rules about merging: what a pull request needs first, how it joins either merge queue, and cherry-picks."""
