"""The pass, and the chores that keep passes coming."""
