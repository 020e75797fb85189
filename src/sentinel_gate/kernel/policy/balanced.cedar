// What `balanced` has in place of flags.cedar, and the rules for its workspaces and origins.

@id("injection-flagged")
@outcome("hold")
@message("This call draws on text that the detector flagged as a possible injection, or could not scan ({flagged}). Check that the user asked for it.")
forbid (principal, action, resource)
when { context.effect != "read" && context.draws_on_flag };

@id("content-unscanned")
@outcome("hold")
@message("The detector has not finished reading this conversation's content. Send the call again, or have it approved.")
forbid (principal, action, resource)
when { context.effect != "read" && context.scan_pending };

@id("protected-path")
@outcome("hold")
@message("This call changes {protected}, a file that runs by itself later or steers an agent. Read the change first.")
forbid (principal, action, resource)
when { context.protected_path };

@id("secret-path")
@outcome("hold")
@message("This call touches {secret}, where keys or credentials are kept. Check that the task needs it.")
forbid (principal, action, resource)
when { context.secret_path };

@id("stored-data-to-chosen-target")
@outcome("hold")
@message("Stored data goes to {chosen}, which the user did not name. Check that they meant it.")
forbid (principal, action, resource)
when { context.effect != "read" && context.tainted && !context.ref_origins.isEmpty() }
when { context.target_origins.containsAny(["approved", "linked"]) };
