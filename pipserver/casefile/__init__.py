"""What a team keeps around a scenario's numbers: submissions, attachments, due dates and discussion."""
