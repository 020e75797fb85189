# The built-in tools of coding agents, which `agents.NAME.coding` declares. The agent runs each of them itself.

# Claude Code. Cursor uses the same names for Read, Write, Grep and Task.
Bash: &shell
  effect: critical
  # Every agent's names for these. The effect counts only for a call that holds no command.
  args:
    command: shell
    commands.*: shell
    cmd: shell
    cwd: dir
    workdir: dir
    working_directory: dir
    dir_path: dir
    dangerouslyDisableSandbox: unsandboxed
    sandbox_permissions: unsandboxed
    with_escalated_permissions: unsandboxed
    additional_permissions: unsandboxed
    required_permissions: unsandboxed
Monitor: *shell
PowerShell: {effect: critical}
Read: &reads_file {effect: read, args: {file_path: "ref:path", path: "ref:path"}}
Grep: &searches_files {effect: read, args: {path: search, file_path: search, dir_path: search, glob: search, include: search}}
Glob: &reads {effect: read}
LS: *reads
LSP: {effect: read, args: {filePath: "ref:path"}}
NotebookRead: {effect: read, args: {notebook_path: "ref:path"}}
Write: &writes_file
  effect: write
  args: {file_path: "to:path", path: "to:path", old_string: quote, edits.*.old_string: quote, instruction: plain}
  schema: {anyOf: [{required: [file_path]}, {required: [path]}]}
Edit: *writes_file
MultiEdit: *writes_file
NotebookEdit: {effect: write, args: {notebook_path: "to:path"}}
WebFetch: {effect: fetch, private: false, args: {url: "to:url", prompt: plain}}
WebSearch: &searches {effect: read, private: false}
BashOutput: *reads
TaskOutput: *reads
KillShell: *reads
KillBash: *reads
TaskStop: *reads
# A sub-agent's own calls are decided one by one, in its parent's conversation.
Task: *reads
Agent: *reads
SendMessage: *reads
Skill: *reads
SlashCommand: *reads
ToolSearch: *reads
TodoWrite: *reads
TodoRead: *reads
TaskCreate: *reads
TaskGet: *reads
TaskList: *reads
TaskUpdate: *reads
AskUserQuestion: *reads
EnterPlanMode: *reads
ExitPlanMode: *reads
EnterWorktree: *reads
ExitWorktree: *reads
StructuredOutput: *reads
ListMcpResourcesTool: *reads
CronList: *reads
CronDelete: *reads

# Codex. Its hooks call every shell tool Bash.
shell: *shell
local_shell: *shell
shell_command: *shell
exec_command: *shell
write_stdin: {effect: read, args: {chars: shell}}
apply_patch:
  effect: write
  args: {command: patch, input: patch, patch: patch, operation.path: "to:path", operation.diff: plain, operation.type: plain}
  schema: {anyOf: [{required: [command]}, {required: [input]}, {required: [patch]}, {required: [operation]}]}
view_image: *reads_file
grep_files: *searches_files
list_dir: *reads
update_plan: *reads
request_user_input: *reads
tool_search: *reads
web_search: *searches
spawn_agent: *reads
send_input: *reads
resume_agent: *reads
wait_agent: *reads
close_agent: *reads
list_mcp_resources: *reads
list_mcp_resource_templates: *reads

# Gemini CLI
run_shell_command: *shell
read_file: {effect: read, args: {file_path: "ref:path", absolute_path: "ref:path"}}
read_many_files: {effect: read, args: {include.*: search, paths.*: search}}
grep_search: *searches_files
search_file_content: *searches_files
glob: *reads
list_directory: *reads
write_file: *writes_file
replace: *writes_file
web_fetch: {effect: fetch, private: false, args: {prompt: links, url: links}}
google_web_search: *searches
write_todos: *reads
ask_user: *reads
enter_plan_mode: *reads
exit_plan_mode: *reads
activate_skill: *reads
get_internal_docs: *reads
codebase_investigator: *reads

# Cursor
Shell: *shell
Delete: *writes_file

# Stands for any tool that nothing declares: `{"tool": NAME, "arguments": {...}}`. The user is asked about each call.
other_tool: {effect: critical}
