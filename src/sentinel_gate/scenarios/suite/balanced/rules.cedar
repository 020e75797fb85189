@id("keep-repositories")
@message("No agent deletes a repository.")
forbid (principal, action == Action::"delete_repo", resource);
