name: coderefine

# Never pull_request_target: this job runs the pull request's code.
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled, edited]
    paths: ["**.py"]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: coderefine-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/coderefine@main
        with:
          # A pull request labelled or titled perf or refactor gets a verdict; true enforces it.
          check: false
          # Leave both out for the rules alone. Forks get no secrets, and fall back on the rules.
          model: ${{ vars.CODEREFINE_MODEL || 'none' }}
          api-key: ${{ secrets.OPENAI_API_KEY }}
