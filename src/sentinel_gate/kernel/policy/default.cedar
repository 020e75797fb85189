// Two heuristics of `default` and `balanced`, which a paraphrase evades. Only `balanced` has a workspace.

@id("unknown-link")
@outcome("hold")
@message("After reading untrusted content, the agent passes on a link that the user did not give: {links}. Check where it leads.")
forbid (principal, action, resource)
when { context.effect != "read" && context.tainted && context.unknown_link }
unless { context.in_workspace || context.own_repository };

@id("copied-untrusted-text")
@outcome("hold")
@message("The agent passes on untrusted text word for word ({copied}). Check that it is not someone else's message.")
forbid (principal, action, resource)
when { context.effect != "read" && context.tainted && context.copied }
unless { context.in_workspace || context.own_repository };
