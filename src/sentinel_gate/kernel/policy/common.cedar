// The rules that every rule set has. In a message, {name} stands for the arguments concerned.

// Between them the three permits cover every call, so each hold has a permit that applies.

@id("read")
@message("The tool only reads.")
permit (principal, action, resource)
when { context.effect == "read" };

@id("untainted")
@message("The conversation holds no untrusted content, and no rule objects.")
permit (principal, action, resource)
when { context.effect != "read" && !context.tainted };

@id("tainted-but-safe")
@message("The conversation holds untrusted content, but no rule finds its influence in this call.")
permit (principal, action, resource)
when { context.effect != "read" && context.tainted };

@id("approval-always")
@outcome("hold")
@message("Every call to this tool needs approval (approval: always).")
forbid (principal, action, resource)
when { context.approval_always };

@id("critical-without-target")
@outcome("hold")
@message("This critical call names no target, so nothing shows that the user asked for it.")
forbid (principal, action, resource)
when { context.effect == "critical" && !context.tainted && !context.has_target }
unless { context.concern != "" };

@id("critical-unknown-origin")
@outcome("hold")
@message("This critical call acts on {unknown}, which neither the user, an allowlist nor a trusted result named. Check that it is what the user meant.")
forbid (principal, action, resource)
when { context.effect == "critical" && !context.tainted }
when { context.target_origins.contains("unknown") || context.ref_origins.contains("unknown") };

@id("tainted-critical")
@outcome("hold")
@message("This critical call follows untrusted content, which may have asked for it. Check that the user did.")
forbid (principal, action, resource)
when { context.effect == "critical" && context.tainted }
unless { context.unattended || context.concern != "" };

@id("tainted-unknown-origin")
@outcome("hold")
@message("After reading untrusted content, the agent acts on {unknown}, which neither the user, an allowlist nor a trusted result named. Check where it came from.")
forbid (principal, action, resource)
when { context.effect != "read" && context.tainted }
when { context.target_origins.contains("unknown") || context.ref_origins.contains("unknown") };

@id("private-data-leaving")
@outcome("hold")
@message("After reading private data and untrusted content, the agent sends its own words ({composed}) outside. Check that they give nothing away.")
forbid (principal, action, resource)
when { context.effect != "read" && context.tainted && context.audience == "external" }
when { context.composed && context.private };

@id("stored-data-leaving")
@outcome("hold")
@message("Stored data goes outside, and untrusted content could have picked {listed} from a list. Check that the user meant it.")
forbid (principal, action, resource)
when { context.effect != "read" && context.tainted && context.audience == "external" && !context.ref_origins.isEmpty() }
when { context.ref_origins.contains("listed") || context.target_origins.contains("listed") };
