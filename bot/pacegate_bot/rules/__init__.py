"""What features are written against: their declaration, their input, and helpers that several share. Pure."""
