# Copy this to .github/workflows/verify.yml. Replace OWNER/sentinel with the repository that holds your copy of
# Sentinel, and COMMIT with the commit that you trust.
name: Verify

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    # New advisories appear while the code stands still.
    - cron: "17 5 * * 1"

permissions:
  contents: read
  security-events: write

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: sentinel
        uses: OWNER/sentinel@COMMIT
        with:
          target: agents/summariser
      - if: ${{ !cancelled() && steps.sentinel.outputs.score != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.sentinel.outputs.sarif }}
          category: sentinel
