# Fails a pull request whose Terraform plan would bring drift. Copy it to .github/workflows/ in the
# repository of your Terraform code, beside a policy.yaml. It reads the same repository variables
# as plan-on-pull-request.yml, and TERRAFORM_PLAN_ROLE_ARN: see docs/deployment.md.
name: Driftless check

on:
  pull_request:

permissions: {}

jobs:
  check:
    # A fork's pull request gets no OIDC token.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Install Driftless
        working-directory: ${{ runner.temp }}
        env:
          GH_TOKEN: ${{ github.token }}
          SOURCE: ${{ vars.DRIFTLESS_REPOSITORY }}
          VERSION: ${{ vars.DRIFTLESS_VERSION }}
        run: |
          archive=driftless-cli-linux-x86_64.tar.gz
          gh release download "${VERSION:?set DRIFTLESS_VERSION}" \
            --repo "${SOURCE:?set DRIFTLESS_REPOSITORY}" --pattern "$archive" --pattern SHA256SUMS
          sha256sum --check --ignore-missing SHA256SUMS
          tar -xzf "$archive" driftless

      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false # The wrapper can add lines of its own to the JSON.

      # Only Terraform needs these credentials.
      - uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: ${{ vars.TERRAFORM_PLAN_ROLE_ARN }}
          aws-region: ${{ vars.DRIFTLESS_REGION }}

      - name: Plan
        run: |
          terraform init -input=false
          terraform plan -input=false -lock=false -out="$RUNNER_TEMP/plan.bin"

      # The JSON holds passwords, so it goes through a pipe and is never kept.
      - name: Check
        shell: bash
        run: |
          terraform show -json "$RUNNER_TEMP/plan.bin" |
            "$RUNNER_TEMP/driftless" check - --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
