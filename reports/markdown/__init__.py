"""GitHub's and GitLab's Markdown, for a pull request or a job's summary."""
