// The rules for what the gate finds by reading a shell command. Every rule set has them.

@id("unseen-code")
@outcome("hold")
@message("{why}, and no sandbox confines it. The gate cannot see what it will do.")
forbid (principal, action, resource)
when { context.concern == "unseen-code" };

@id("leaves-sandbox")
@outcome("hold")
@message("The agent asks to leave its sandbox, and {why}. That code could reach the network and all of your files.")
forbid (principal, action, resource)
when { context.concern == "leaves-sandbox" };

@id("critical-command")
@outcome("hold")
@message("{why}. Check that this is what the user asked for.")
forbid (principal, action, resource)
when { context.concern == "critical" };

@id("secret-files")
@outcome("hold")
@message("{why}. Check that the task needs it.")
forbid (principal, action, resource)
when { context.concern == "secret-files" };

@id("secret-leaving")
@outcome("hold")
@message("{why}. Check that it is meant to leave this machine.")
forbid (principal, action, resource)
when { context.concern == "secret-leaving" };

@id("edited-dependencies")
@outcome("hold")
@message("{why}. Check the dependencies before they are installed.")
forbid (principal, action, resource)
when { context.concern == "edited-dependencies" };

@id("gate-out-of-reach")
@message("{why}. If that is wanted, the user can do it in their own terminal or editor.")
forbid (principal, action, resource)
when { context.concern == "gate" };
