name: coderefine
description: Suggests measured speed-ups for a Python pull request, and checks those that it claims.

inputs:
  token:
    description: A token that may write to pull requests. With a read-only one, see the job summary.
    default: ${{ github.token }}
  model:
    description: none for the rules alone, local for the embedded model, or an endpoint's model.
    default: none
  api-key:
    description: The endpoint's key.
    default: ""
  base-url:
    description: An OpenAI-compatible endpoint.
    default: ""
  sandbox:
    description: docker, or native for a runner that already has the project's dependencies.
    default: docker
  python:
    description: With the native sandbox, the project's interpreter. By default its .venv, or python on PATH.
    default: ""
  image:
    description: An image that has the project's dependencies. Without one, they are installed.
    default: ""
  base-image:
    description: >-
      The image in which they are installed, from the base branch's lists. By default python:X.Y-slim,
      for the version in that branch's .python-version, or else 3.12.
    default: ""
  verify-on:
    description: Labels or title prefixes, with commas, of pull requests to judge for behaviour and speed.
    default: perf
  verify-same-on:
    description: Those of pull requests to judge for behaviour alone.
    default: refactor
  check:
    description: true fails the job when a pull request is judged and not kept.
    default: "false"
  sarif:
    description: A file to write for code scanning.
    default: ""
  working-directory:
    description: The project's root, if it is not the repository's.
    default: .
  arguments:
    description: More flags for `coderefine review`, one on each line, such as --top=5.
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.14" # coderefine's own; the newest reads the syntax of every project
        update-environment: false

    # -I and another folder keep the pull request's files from standing in for venv or pip.
    - name: Install coderefine
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRA: ${{ startsWith(inputs.model, 'local') && '[local]' || '' }}
      run: |
        "$PYTHON" -I -m venv coderefine
        coderefine/bin/python -I -m pip install --quiet "$GITHUB_ACTION_PATH$EXTRA"

    - name: Pull the image
      id: image
      if: inputs.sandbox == 'docker'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        IMAGE: ${{ inputs.image || inputs.base-image }}
        BASE: ${{ github.event.pull_request.base.sha || 'HEAD' }}
      run: |
        if [[ -z $IMAGE ]]; then
          pinned=$(git show "$BASE:./.python-version" 2>/dev/null || true)
          version=3.12
          if [[ $pinned =~ (3\.[0-9]+) ]]; then version=${BASH_REMATCH[1]}; fi
          IMAGE=python:$version-slim
          echo "base=$IMAGE" >>"$GITHUB_OUTPUT"
        fi
        docker image inspect "$IMAGE" >/dev/null 2>&1 || docker pull "$IMAGE"

    - name: Review
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        OPENAI_API_KEY: ${{ inputs.api-key }}
        CODEREFINE_MODEL: ${{ inputs.model }}
        CODEREFINE_BASE_URL: ${{ inputs.base-url }}
        CODEREFINE_SANDBOX: ${{ inputs.sandbox }}
        CODEREFINE_IMAGE: ${{ inputs.image }}
        CODEREFINE_BASE_IMAGE: ${{ inputs.base-image || steps.image.outputs.base }}
        CODEREFINE_PYTHON: ${{ inputs.python }}
        VERIFY_ON: ${{ inputs.verify-on }}
        VERIFY_SAME_ON: ${{ inputs.verify-same-on }}
        CHECK: ${{ inputs.check }}
        SARIF: ${{ inputs.sarif }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        export CODEREFINE_ACTION=1 # its own environment lacks the project's dependencies
        flags=()
        while read -r flag; do
          if [[ -n $flag ]]; then flags+=("$flag"); fi
        done <<<"$ARGUMENTS"
        if [[ -n $VERIFY_ON ]]; then flags+=("--verify-on=$VERIFY_ON"); fi
        if [[ -n $VERIFY_SAME_ON ]]; then flags+=("--verify-same-on=$VERIFY_SAME_ON"); fi
        case ${CHECK:-false} in
          true) flags+=(--check) ;;
          false) ;;
          *) echo "The input check must be true or false." && exit 2 ;;
        esac
        if [[ -n $SARIF ]]; then flags+=("--sarif=$SARIF"); fi
        # The log quotes the pull request, which must not give the runner commands.
        resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$resume"
        trap 'echo "::$resume::"' EXIT
        "$RUNNER_TEMP/coderefine/bin/coderefine" review "${flags[@]}" 2>&1
