"""What a project asks of contributors: CLA, DCO, description, release notes and the checklist."""
