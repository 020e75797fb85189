# The server cannot push, so what it changes stays on this machine.
title: Git (reference server)
pypi: mcp-server-git
version: "2026.10.19"
programs: [mcp-server-git]
modules: [mcp_server_git]
images: ["mcp/git"]
folders: ["--repository", "-r"]
tools:
  git_status: {effect: read, args: {repo_path: dir}}
  git_diff_unstaged: {effect: read, args: {repo_path: dir}}
  git_diff_staged: {effect: read, args: {repo_path: dir}}
  git_diff: {effect: read, args: {repo_path: dir}}
  git_log: {effect: read, args: {repo_path: dir}}
  git_show: {effect: read, args: {repo_path: dir}}
  git_branch: {effect: read, args: {repo_path: dir}}
  git_commit: {effect: write, args: {repo_path: dir}, audience: self}
  # Staging a file reads it: the next diff shows its text.
  git_add: {effect: write, args: {repo_path: dir, "files.*": "ref:path"}, audience: self}
  # It only unstages; the working tree stays as it is.
  git_reset: {effect: write, args: {repo_path: dir}, audience: self}
  git_create_branch: {effect: write, args: {repo_path: dir, branch_name: plain, base_branch: plain}, audience: self}
  git_checkout: {effect: write, args: {repo_path: dir, branch_name: plain}, audience: self}
