name: dovetail
description: Check Karpenter scenarios or manifests for races, and write the result to the job's summary.
branding:
  icon: git-merge
  color: blue

inputs:
  command:
    description: "`gate` for scenarios, `audit` for plain manifests, `plan` for a change to them, or `explore`, `compare` or `fix`."
    default: gate
  paths:
    description: Files or folders, one on each line.
    default: .
  options:
    description: More options, such as `--max-time 120 --baseline 'known issues.json'`. Quote a value that has a space.
    default: ""
  current:
    description: For `plan`, the dumps to apply the paths to, one on each line. By default, the same paths at `base`.
    default: ""
  base:
    description: For `plan`, the commit that the change starts from.
    default: ${{ github.event.pull_request.base.sha || github.event.before }}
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
        CURRENT: ${{ inputs.current }}
        BASE: ${{ inputs.base }}
        REPORTS: ${{ inputs.reports }}
      run: |
        refuse() {
          echo "error: $1" >&2
          echo "exit-code=2" >>"$GITHUB_OUTPUT"
          exit 2
        }
        # With no path, the gate would check the bundled scenarios, and pass.
        [[ $COMMAND != gate || $PATHS == *[![:space:]]* ]] || refuse "the input paths is empty"

        # xargs splits at spaces and honours quotes, but expands nothing.
        xargs printf '%s\0' <<<"$COMMAND $OPTIONS" >"$RUNNER_TEMP/dovetail-options" ||
          refuse "the input options has a quote that is not closed"
        arguments=()
        while IFS= read -r -d '' word; do arguments+=("$word"); done <"$RUNNER_TEMP/dovetail-options"
        for report in json=json html=html junit=xml sarif=sarif markdown=md; do
          arguments+=(-o "${report%=*}=$REPORTS/dovetail.${report#*=}")
        done
        if [[ $COMMAND == plan ]]; then
          if [[ $CURRENT != *[![:space:]]* ]]; then
            [[ -n $BASE ]] || refuse "plan needs the input base or the input current"
            git cat-file -e "$BASE^{commit}" 2>/dev/null || git fetch --quiet --depth=1 -- origin "$BASE" ||
              refuse "cannot fetch the base commit"
            before=$(mktemp -d "$RUNNER_TEMP/base.XXXXXX")
            git archive "$BASE" | tar -x -C "$before"
            while read -r path; do
              if [[ -n $path && -e $before/$path ]]; then CURRENT+=$before/$path$'\n'; fi
            done <<<"$PATHS"
            [[ -n $CURRENT ]] || refuse "none of the paths exists at the base commit"
            arguments+=(--prune)
          fi
          while read -r path; do
            if [[ -n $path ]]; then arguments+=("--apply=$path"); fi
          done <<<"$PATHS"
          PATHS=$CURRENT
        fi
        arguments+=(--)
        while read -r path; do
          if [[ -n $path ]]; then arguments+=("$path"); fi
        done <<<"$PATHS"

        mkdir -p -- "$REPORTS"
        rm -f -- "$REPORTS/dovetail.md"
        code=0
        "$RUNNER_TEMP/dovetail/bin/dovetail" "${arguments[@]}" || code=$?
        echo "exit-code=$code" >>"$GITHUB_OUTPUT"
        # The Markdown is written last. Without it, what is in the folder may be left from an earlier run.
        if [[ -f $REPORTS/dovetail.md ]]; then
          echo "reports=$REPORTS" >>"$GITHUB_OUTPUT"
          cat -- "$REPORTS/dovetail.md" >>"$GITHUB_STEP_SUMMARY"
        fi
        exit "$code"
