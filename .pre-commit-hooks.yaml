- id: secondwind-review
  name: secondwind review
  description: Reviews the staged changes with Codex, and rejects the commit for a P0 or P1 finding.
  entry: secondwind review --staged --allow-empty --fail-on P1
  language: system
  pass_filenames: false
  # A commit that only deletes files matches no file name.
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
