name: Sentinel verify
description: Verify an agent, MCP server, skill or plugin, and write a SARIF report for code scanning.

inputs:
  target:
    description: A folder, an archive, npm:NAME@VERSION, pypi:NAME==VERSION or an MCP server's URL.
    default: .
  stages:
    description: The stages to run, separated by commas.
    default: static,supply,dynamic,redteam
  fail-on:
    description: The step fails on a finding of this severity or above.
    default: high
  baseline:
    description: A JSON file of findings that you accept.
  against:
    description: An earlier JSON report, version or folder to compare with.
  options:
    description: Further options of `sentinel verify`, one word a line.
  sarif:
    description: Where to write the SARIF report.
    default: sentinel.sarif

outputs:
  sarif:
    description: The SARIF report's path.
    value: ${{ inputs.sarif }}
  score:
    description: From 0 to 100.
    value: ${{ steps.verify.outputs.score }}
  badge:
    description: premium, standard, basic or none.
    value: ${{ steps.verify.outputs.badge }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install Sentinel
      shell: bash
      # Not the checkout, from which Python would import.
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv sentinel
        sentinel/bin/pip install --quiet uv
        sentinel/bin/uv pip install --quiet --python sentinel --constraint "$GITHUB_ACTION_PATH/requirements.lock" "$GITHUB_ACTION_PATH"
    - name: Let the sandbox make a user namespace
      if: runner.environment == 'github-hosted'
      shell: bash
      run: sudo sysctl --quiet --ignore kernel.apparmor_restrict_unprivileged_userns=0
    - id: verify
      name: Verify
      shell: bash
      # Inputs reach the script as variables, so that none is read as shell text.
      env:
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_STAGES: ${{ inputs.stages }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_SARIF: ${{ inputs.sarif }}
      run: '"$RUNNER_TEMP/sentinel/bin/python" -I "$GITHUB_ACTION_PATH/scripts/github_action.py"'
