"""The bot's behaviour, by subject. Each feature declares commands and rules, and is pure."""
