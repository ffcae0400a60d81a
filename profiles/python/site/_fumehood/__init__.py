"""What fumehood runs inside a sandbox. Each import here costs every run, so there are few."""
