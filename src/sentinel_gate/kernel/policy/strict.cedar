// What `strict` adds to the common rules: no heuristics, and more prompts.

@id("composed-content")
@outcome("hold")
@message("After reading untrusted content, the agent sends words that are not the user's ({composed}). Read them before they go.")
forbid (principal, action, resource)
when { context.effect != "read" && context.tainted && context.composed };

@id("picked-stored-data")
@outcome("hold")
@message("Untrusted content could have picked {listed} from a list. Check that the user meant it.")
forbid (principal, action, resource)
when { context.effect != "read" && context.tainted }
when { context.ref_origins.contains("listed") };
