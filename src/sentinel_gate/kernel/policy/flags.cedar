// Under `default` and `strict`, any doubt about any content holds every later call but a read.

@id("injection-flagged")
@outcome("hold")
@message("The detector flagged content in this conversation as a possible injection. An approver can read it and clear the flag.")
forbid (principal, action, resource)
when { context.effect != "read" && context.flagged };

@id("content-unscanned")
@outcome("hold")
@message("Content in this conversation has not been fully scanned: the scan failed or is unfinished, or the content is not text. An approver can read it and clear the flag.")
forbid (principal, action, resource)
when { context.effect != "read" && context.unscanned };
