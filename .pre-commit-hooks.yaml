- id: coderefine
  name: coderefine
  description: Suggest verified speed-ups for the functions that a commit touches.
  entry: coderefine hook
  language: python
  types: [python]
  stages: [pre-commit, pre-merge-commit]
  require_serial: true # parallel batches would disturb each other's timing
  verbose: true # a suggestion does not fail the hook, and would otherwise be hidden
  minimum_pre_commit_version: "3.2.0"

- id: coderefine-regressions
  name: coderefine regressions
  description: Fail a commit that makes a changed function measurably slower than at HEAD.
  entry: coderefine hook --regressions
  language: python
  types: [python]
  stages: [pre-commit, pre-merge-commit]
  require_serial: true
  verbose: true # so that what the time budget left out is seen
  minimum_pre_commit_version: "3.2.0"
