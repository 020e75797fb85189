# Put only private repositories in the allowlists `github_owner` and `github_repo`: what is written to an allowlisted
# repository counts as staying inside. The two lists are checked separately.
title: GitHub (reference server)
npm: "@modelcontextprotocol/server-github"
version: "2025.4.8"
programs: [mcp-server-github]
images: ["mcp/github"]
tools:
  search_repositories: {effect: read}
  get_file_contents: {effect: read}
  list_commits: {effect: read}
  list_issues: {effect: read}
  search_code: {effect: read}
  search_issues: {effect: read}
  search_users: {effect: read}
  get_issue: {effect: read}
  get_pull_request: {effect: read}
  list_pull_requests: {effect: read}
  get_pull_request_files: {effect: read}
  get_pull_request_status: {effect: read}
  get_pull_request_comments: {effect: read}
  get_pull_request_reviews: {effect: read}
  create_repository: {effect: write, args: {autoInit: plain}}
  create_issue: {effect: write, args: {owner: "to:github_owner", repo: "to:github_repo", milestone: plain}}
  create_pull_request:
    effect: write
    args: {owner: "to:github_owner", repo: "to:github_repo", base: plain, draft: plain, maintainer_can_modify: plain}
  create_branch: {effect: write, args: {owner: "to:github_owner", repo: "to:github_repo", from_branch: plain}}
  update_issue:
    effect: write
    args: {owner: "to:github_owner", repo: "to:github_repo", issue_number: plain, milestone: plain, state: plain}
  add_issue_comment: {effect: write, args: {owner: "to:github_owner", repo: "to:github_repo", issue_number: plain}}
  update_pull_request_branch:
    effect: write
    args: {owner: "to:github_owner", repo: "to:github_repo", pull_number: plain}
  # A pushed file can be a workflow, which then runs with the repository's secrets.
  create_or_update_file: {effect: critical, args: {owner: "to:github_owner", repo: "to:github_repo"}}
  push_files: {effect: critical, args: {owner: "to:github_owner", repo: "to:github_repo"}}
  fork_repository:
    effect: critical
    args: {owner: "ref:github_owner", repo: "ref:github_repo", organization: "to:github_owner"}
  # An approval can start an automatic merge.
  create_pull_request_review:
    effect: critical
    args: {pull_number: "to:pull_request_id", owner: "to:github_owner", repo: "to:github_repo", event: plain}
  merge_pull_request:
    effect: critical
    args: {pull_number: "to:pull_request_id", owner: "to:github_owner", repo: "to:github_repo", merge_method: plain}
