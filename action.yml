name: dovetail
description: Check Karpenter scenarios or manifests for races, and write the result to the job's summary.
branding:
  icon: git-merge
  color: blue

inputs:
  command:
    description: "`gate` for scenarios, `audit` for plain manifests, or `explore`, `compare` or `fix`."
    default: gate
  paths:
    description: Files or folders, one on each line.
    default: .
  options:
    description: More options, separated by spaces, such as `--karpenter v1.12 --max-time 120`.
    default: ""
  reports:
    description: The folder for dovetail.json, dovetail.html, dovetail.xml, dovetail.sarif and dovetail.md.
    default: dovetail-reports

outputs:
  exit-code:
    description: 0 as expected, 1 not as expected, 2 bad input, 3 inconclusive, 4 a defect in dovetail.
    value: ${{ steps.check.outputs.exit-code }}
  reports:
    description: The folder of reports. Empty if the command did not get as far as a verdict.
    value: ${{ steps.check.outputs.reports }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    # From the action's own checkout, so the ref after `@` decides the version.
    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/dovetail"
        "$RUNNER_TEMP/dovetail/bin/pip" install --quiet --disable-pip-version-check "${GITHUB_ACTION_PATH}[cel]"

    # Inputs arrive in the environment. Pasted into the script, they would be run as shell code.
    - id: check
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        PATHS: ${{ inputs.paths }}
        OPTIONS: ${{ inputs.options }}
        REPORTS: ${{ inputs.reports }}
      run: |
        read -r -a options <<<"${OPTIONS//$'\n'/ }"
        arguments=("$COMMAND" ${options[@]+"${options[@]}"})
        for report in json=json html=html junit=xml sarif=sarif markdown=md; do
          arguments+=(-o "${report%=*}=$REPORTS/dovetail.${report#*=}")
        done
        arguments+=(--)
        while read -r path; do
          if [[ -n $path ]]; then arguments+=("$path"); fi
        done <<<"$PATHS"

        mkdir -p -- "$REPORTS"
        code=0
        "$RUNNER_TEMP/dovetail/bin/dovetail" "${arguments[@]}" || code=$?
        echo "exit-code=$code" >>"$GITHUB_OUTPUT"
        # After any other exit, what is in the folder is left from an earlier run.
        if [[ $code == [013] && -f $REPORTS/dovetail.md ]]; then
          echo "reports=$REPORTS" >>"$GITHUB_OUTPUT"
          cat -- "$REPORTS/dovetail.md" >>"$GITHUB_STEP_SUMMARY"
        fi
        exit "$code"
