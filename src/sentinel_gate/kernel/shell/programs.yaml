# What the gate knows about programs. The manual's page on shell commands explains the format.
# A program that is not listed counts as unknown code. These entries are model-written.

# The shell's own commands

"true|false|:|wait|jobs|sleep|umask|ulimit|times|break|continue|return|disown|getopts|shopt|setopt|dirs|unalias": local
cd|pushd|popd: {reader: cd}
exit: {reader: exit}
export|local|declare|typeset|readonly:
  reader: declare
  options: {-p|-f|-F: flag, -n|-i|-u|-l: unknown makes a variable that changes what it is given}
read|unset|mapfile|readarray: {reader: forget, options: {-p|-d|-n|-t|-u: text, -C: script}}
set|shift: {reader: set, options: {-o: text, -k: unknown lets any argument set a variable}}
"test|[": {reader: test}
eval: {reader: eval}
trap: {operands: [script, text]}
alias: {reader: alias, does: unknown gives a command another meaning, alone: local}
source|.: {reader: shell, operands: code}
echo|print: {reader: echo}
printf: {reader: printf, options: {-v: text}}
printenv: {operands: variable, alone: "critical prints the environment, which may hold tokens"}
sh|bash|zsh|dash|ksh|ash|fish:
  reader: shell
  operands: code
  options: {-c|-s|-n|--version: flag, -o|-O: text, --rcfile|--init-file: unknown runs a script}

# Programs that run another

command: {reader: command, operands: command, options: {-v|-V: flag}}
builtin|noglob|nohup|setsid|unbuffer|chronic|busybox|toybox|coproc|cross-env: {operands: command}
exec: {operands: command, options: {-a: text}}
time|gtime: {operands: command, options: {-f|--format: text, -o|--output: write}}
env:
  operands: command
  alone: critical prints the environment, which may hold tokens
  options: {-u|--unset: text, -C|--chdir: folder, -S|--split-string: script, -P: unknown runs another program}
timeout|gtimeout: {operands: [text, command], options: {-s|--signal|-k|--kill-after: text}}
nice|ionice|stdbuf|caffeinate|arch: {operands: command, options: {-n|-c|-o|-e|-t|-w|--adjustment: text}}
taskset|chrt: {operands: [text, command]}
flock: {operands: [write, command], options: {-w|-E: text, -c|--command: script}}
strace|ltrace|valgrind|xvfb-run|unshare|proxychains|torsocks|faketime:
  {does: unknown, operands: command, options: {-o: write, -e|-p|-s: text}}
script: {does: unknown, operands: [write, command], options: {-c|--command: script}}
watch: {reader: watch, operands: command, options: {-n|--interval: text}}
parallel|hyperfine|concurrently: {does: unknown, operands: script}
xargs:
  reader: xargs
  operands: command
  options: {-I|-J|-n|-P|-L|-s|-d|-E|-R|-S|--max-args|--max-procs: text, -i|--replace|-0: flag, -a|--arg-file: read}
find: {reader: find}
fd|fdfind: {options: {-x|-X|--exec|--exec-batch: {takes: command, does: unknown runs a program on what it finds}}}

# Programs that show names, sizes or the state of the machine

? ls|eza|exa|df|stat|readlink|type|whereis|whoami|id|groups|uname|hostname|uptime|nproc|free|tty|locale|getconf|sw_vers
: local
seq|expr|bc|yes|tr|cal|tput|clear|uuidgen|pgrep|pidof|lsof|netstat|ss|top|vm_stat|lscpu|cloc|tokei|sync: local
md5|md5sum|shasum|sha1sum|sha256sum|sha512sum|cksum: {options: {-c|--check: {operands: read}}}
wc|du|file: {options: {--files0-from|-f|--files-from: read}}
date: {options: {-f|--file: read, -s|--set: critical sets the clock}}
ps: local
ps e|eww|auxe|auxww|auxeww|axeww: critical may print the environment of other programs
tree: {options: {-o: write}}
pwd|which|dirname|basename|realpath: {reader: place}
mktemp: {reader: place, options: {-p: text, -t: flag}}
kill|pkill|killall: {reader: stop, does: unknown ends other programs}

# Programs that read files

cat: {reader: cat, operands: read}
base64: {reader: base64, operands: read, options: {-d|-D|--decode: flag, -o|--output: write, -w: text}}
head|tail: {operands: read, options: {-n|-c: text}}
nl|tac|rev|od|hexdump|strings|fold|fmt|column|expand|comm|cmp|paste|join|base32|zcat|bzcat|xzcat|more|zipinfo:
  {operands: read}
less|bat: {operands: read, options: {-o|-O: write, --pager: script}}
cut: {operands: read, options: {-d|-f|-c|-b: text}}
uniq|xxd: {operands: [read, write], options: {-f|-s|-w|-l|-c|-g: text}}
sort|shuf|iconv:
  operands: read
  options: {-o|--output: write, -k|-t|-S: text, --files0-from: read, --compress-program: script}
diff: {operands: search, options: {-U|-x|-I: text, --from-file|--to-file: search}}
grep|egrep|fgrep|zgrep|ggrep:
  operands: [text, search]
  options: &grep
    -e|--regexp: {takes: text, operands: search}
    -f|--file: {takes: read, operands: search}
    -A|-B|-C|-m|--exclude|--exclude-dir: text
    --include: mention
rg|ag:
  operands: [text, search]
  options:
    -e|--regexp: {takes: text, operands: search}
    -f|--file: {takes: read, operands: search}
    --files: {operands: text}
    -A|-B|-C|-m|-g|-t|-T|-r|-M|-j|--glob|--iglob|--type|--max-count|--max-depth|--context|--replace: text
    --pre|--hostname-bin|--pager: {takes: script, does: unknown starts another program}
sed|gsed: {reader: sed, options: {-e|--expression|-l: text, -f|--file: unknown runs a script from a file}}
awk|gawk|mawk|nawk:
  reader: awk
  operands: [text, read]
  options: {-F|-v: text, -f|--file|-e|--source|-E|-l|-i|--include|--load|--exec: unknown runs other code}
jq|gojq: {reader: jq, operands: [text, read], options: {--indent: text, -f|--from-file: {takes: read, operands: read}}}
yq: {reader: jq, operands: [text, read], options: {-o|-p: text, -i|--inplace: {operands: [text, write]}}}

# Programs that change files

tee: {reader: cat, operands: write}
touch|mkdir|rmdir|mkfifo|truncate|unlink: {operands: write, options: {-m|-s|-t|-d|-r: text}}
rm|trash|shred: {operands: delete}
cp|install|ditto:
  {operands: [search..., destination], options: {-m: text, -t|--target-directory: {takes: destination, operands: search}}}
ln: {operands: [link..., destination], options: {-t|--target-directory: {takes: destination, operands: link}}}
mv: {operands: [move..., destination], options: {-t|--target-directory: {takes: destination, operands: move}}}
rsync:
  reader: rsync
  operands: [search..., destination]
  options:
    --exclude|--include: text
    -e|--rsh|--rsync-path: critical connects to another machine
    --remove-source-files|--files-from|--log-file|--write-batch: unknown reaches files that it does not name
chmod|chown|chgrp: {operands: [text, write], options: {-x|-w|-r: {operands: write}}}
dd: {reader: dd}
gzip|gunzip|bzip2|bunzip2|xz|unxz|zstd: {operands: link, options: {-c|--stdout|-l|-t: {operands: read}, -o: write}}
zip: {operands: [write, search], options: {-TT|--unzip-command: script, -m: {operands: link}}}
unzip: {operands: [read, write], does: unknown writes files that it does not name, options: {-d: write, -l|-p: {without: unknown}}}
tar|gtar|bsdtar:
  reader: tar
  options:
    -f|--file|--exclude: text
    -c|-r|-u|-t|--create|--list: flag
    -C|--directory: folder
    -I|-F|--use-compress-program|--to-command|--info-script|--rsh-command: script
    --checkpoint-action|-T|--files-from|--remove-files|-P: unknown starts a program or reaches files that it does not name
patch: {reader: patch, operands: [write, read], options: {-i|--input: read, -o|--output: write, -d|--directory: folder, -p: text, --dry-run: flag}}
apply_patch|applypatch: {reader: patch}
vi|vim|nvim|ex|ed|nano|emacs: {does: unknown, operands: write}

# The web

curl:
  reader: download
  operands: url
  options:
    --url: url
    -X|--request: method
    -d|--data|--data-raw|--data-binary|--data-ascii|--data-urlencode|--json|-F|--form|--form-string|--url-query: data
    -T|--upload-file: upload
    -H|--header: header
    -A|--user-agent|-e|--referer|-u|--user|--oauth2-bearer|--request-target|-r|--range: content
    -b|--cookie|-E|--cert|--key: data
    -o|--output|-D|--dump-header|-c|--cookie-jar|--trace|--trace-ascii|--stderr|--libcurl|--etag-save: write
    --output-dir: folder
    -w|--write-out|-m|--max-time|--connect-timeout|--retry|--retry-delay|--max-redirs|--proto|--cacert|-C: text
    -O|--remote-name|--head: flag
    -J|--remote-header-name|--remote-name-all: unknown lets the server name the file
    -K|--config|-n|--netrc|--netrc-file|--variable|-Q|--quote: critical takes its request or its credentials from elsewhere
    ? -x|--proxy|--preproxy|--socks4|--socks4a|--socks5|--socks5-hostname|--resolve|--connect-to|--doh-url|--dns-servers|--unix-socket|--abstract-unix-socket
    : critical connects to another place than its URL names
wget:
  reader: download
  operands: url
  options:
    --method: method
    --post-data|--body-data: data
    --post-file|--body-file: upload
    --header: header
    -U|--user-agent|--referer|--user|--password: content
    -O|--output-document|-o|--output-file|-a|--append-output|--save-cookies: write
    -P|--directory-prefix: folder
    -T|--timeout|-t|--tries: text
    -i|--input-file|-e|--execute|--config|--use-askpass|--load-cookies|-r|--recursive|-m|--mirror: critical requests more than its URL names
http|https|xh|httpie|aria2c|lynx|w3m|links|grpcurl|websocat|wscat: {operands: url, does: unknown}
open|xdg-open: critical opens something in another application
dig|nslookup|host|ping|ping6|traceroute|whois|getent: {operands: url, options: {-c|-t|-W: text}}
? ssh|scp|sftp|mosh|autossh|sshpass|ssh-copy-id|nc|ncat|netcat|socat|telnet|ftp|lftp|tftp|rclone|nmap|smbclient|croc|wormhole
: critical connects to another machine
ngrok|cloudflared|tailscale|localtunnel|lt|serveo|chisel: critical opens this machine to others
mail|mailx|sendmail|mutt|msmtp|swaks: critical sends mail
openssl: {does: unknown, operands: mention}
openssl s_client|s_server: critical connects to another machine

# The machine, and what runs on it later

sudo|doas|su|pkexec|runuser|chroot|nsenter: {does: critical runs a command as another user, operands: command}
at|batch|systemctl|systemd-run|launchctl|service|schtasks|update-rc.d: critical changes what this machine runs by itself
crontab: {does: critical changes what this machine runs by itself, options: {-l: {without: critical}, -r|-e: critical}, operands: code}
systemctl status|show|is-active|list-units: local
launchctl list|print: local
? shutdown|reboot|halt|poweroff|mount|umount|mkfs|mkfs.ext4|fdisk|parted|diskutil|iptables|nft|ufw|pfctl|networksetup|useradd|usermod|passwd|chsh|chattr|chflags|setcap|spctl|csrutil
: critical changes this machine
defaults: critical changes this machine's settings
defaults read: local
osascript|xdotool|automator|shortcuts: critical controls other applications
security|secret-tool|pass|op|bw|vault|keyring|ssh-add|doppler|infisical|sops: critical reads or changes stored secrets
gpg|gpg2: {does: unknown, operands: mention, options: {--export-secret-keys|--export-secret-subkeys|--send-keys|--keyserver: critical gives away a key}}
ssh-keygen: {does: unknown, options: {-f: write}}
pbpaste|pbcopy|xclip|xsel|wl-copy|wl-paste|screencapture: critical uses the clipboard or the screen
apt|apt-get|dnf|yum|apk|pacman|snap|port|brew|dpkg: critical installs or removes software on this machine
apt|dnf|brew list|search|info|show|outdated|deps|config: lookup
brew: {does: critical installs or removes software on this machine, alone: local}
tmux|screen: {does: "critical runs commands in a terminal outside the agent, or types into one", alone: local, options: {-L|-S: text}}
tmux ls|list-sessions|list-windows|list-panes|list-clients|has-session|capture-pane|display-message|display|show-options:
  unknown reads another terminal
direnv: unknown
direnv allow|permit|grant: critical lets a file run whenever its folder is entered

# Sentinel and the agents themselves

sentinel|sentinel-agent-gate|sentinel-agent-gate-client|sentinel_gate: forbidden controls the gate that guards this agent
sentinel doctor|status|verify|sbom|detect: {does: unknown, operands: mention}
sentinel policy: forbidden controls the gate that guards this agent
sentinel policy check|test: {does: unknown, operands: mention}
claude|codex|gemini|cursor-agent|copilot|opencode|aider|goose|@anthropic-ai/claude-code|@openai/codex|@google/gemini-cli:
  critical starts or configures another agent, which the gate may not guard
code|cursor: {does: unknown, operands: mention, options: {--install-extension: critical installs an extension}}

# git

git:
  reader: git
  does: unknown has a subcommand that the gate does not know, which may be an alias
  alone: local
  leading:
    -C: folder
    -c: setting
    --no-pager|-P|--no-optional-locks: flag
    --git-dir|--work-tree: {takes: folder, does: unknown obeys another repository's settings}
    --exec-path|--config-env: critical takes its programs or settings from elsewhere
  options:
    --output: write
    --ext-diff|--textconv|--template: unknown can start a program
    --upload-pack|--receive-pack|--exec: {takes: script, does: unknown starts a program}
? git status|rev-list|ls-files|ls-tree|merge-base|describe|shortlog|for-each-ref|show-ref|name-rev|check-ignore|check-attr|count-objects|cherry|range-diff|reflog|fsck|version|var|show-branch|verify-commit|diff-tree|diff-index|diff-files|gc|prune|write-tree|commit-tree|update-ref|symbolic-ref|update-index|sparse-checkout|notes|rerere|check-ref-format
: local
git rev-parse: {options: {--show-toplevel: flag}}
git branch: {options: {-c|-C|-m|-M|--move: flag, -u|--set-upstream-to: text}}
git tag: {options: {-m|--message: text, -F|--file: read}}
git diff|log|show|blame|annotate|cat-file|whatchanged|hash-object:
  {operands: read, options: {-c: flag, -S|-G|-n|-L|--grep|--author: text, --contents: read, --no-index: {operands: search}}}
git grep: {operands: [text, read], options: {-c: flag, -e: {takes: text, operands: read}, -O|--open-files-in-pager: unknown starts a program}}
git add|stage: {operands: read}
git rm|mv: {operands: write, options: {--cached: {operands: text}}}
git restore: {operands: write, options: {-s|--source: text, --staged|-S: {operands: text}, -W|--worktree: {operands: write}}}
git reset|clean|stash|bisect: local
git lfs: unknown
git checkout: {options: {-b|-B|--orphan: text, -t|--track: flag}}
git switch: {options: {-c|-C|--create|--orphan: text, -t|--track: flag}}
git commit:
  does: project runs the repository's hooks
  options: {-m|--message|-c|-C|--author|--date: text, -F|--file|-t: read}
git merge|rebase|am:
  does: project runs the repository's hooks
  options: {-m|-X|--onto: text, -x: {takes: script, does: unknown starts a program}, -s|--strategy: unknown can start a program}
git cherry-pick|revert: project runs the repository's hooks
git apply: {operands: read, options: {--check|--stat: flag, --directory: folder, --unsafe-paths: unknown writes outside the repository}}
git format-patch|archive: {options: {-o|--output-directory: write, --remote: remote}}
git init: {operands: write, options: {-b|--initial-branch: text, --separate-git-dir: write}}
git worktree: local
git worktree add: {operands: [write, text], options: {-b|-B: text}}
git worktree move: {operands: write}
git bisect run: {operands: command}
git submodule: [install, project]
git submodule status|summary: local
git submodule foreach: {reader: watch, operands: command}
git submodule add|set-url: critical changes which repositories this one uses
git config:
  options:
    --get|--get-all|--get-regexp|--list|-l|--global|--system|--unset|--unset-all|--remove-section|--rename-section|-e|--edit: flag
    -f|--file: read
    --type|--default: text
git remote: {does: critical changes the repository's remotes, alone: local}
git remote get-url: local
git remote show|update|prune: {does: lookup, operands: [remote, text]}
git fetch|ls-remote: {does: lookup, operands: [remote, text], options: {--depth|-j: text, -o|--server-option: text, -m|--multiple: {operands: remote}}}
git pull: {does: [lookup, project runs the repository's hooks], operands: [remote, text], options: {-X|--depth: text}}
git clone:
  operands: [remote, text]
  options:
    -b|--branch|--depth|-o|--origin|-j|--filter: text
    -c|--config|-u|--bundle-uri|--separate-git-dir: critical takes its programs or settings from elsewhere
git push:
  does: project runs the repository's hooks
  options:
    -f|--force|--force-with-lease|--force-if-includes|--mirror: critical overwrites the remote's history
    -d|--delete|--prune: critical deletes branches of the remote
    --all|--branches: critical pushes the default branch too
    --tags|--follow-tags: critical pushes tags, which can publish a release
    --repo|-o|--push-option: critical asks the remote for more than a push
    --no-verify: {without: project}
    --verify: project
git credential|credential-store|credential-cache|credential-osxkeychain: critical prints or changes stored credentials
git send-email|send-pack|http-push|imap-send|daemon|instaweb|svn|p4: critical sends the repository elsewhere
git subtree: unknown
git subtree|lfs push: critical pushes to a repository that may not be a configured remote
git maintenance: critical changes what this machine runs by itself

# GitHub and GitLab

gh|glab:
  does: critical changes something on the repository's host
  alone: local
  options:
    -R|--repo: repository
    --hostname: url
    -q|--jq|--json|--template|-L|--limit: text
gh|glab pr|mr|issue|run|workflow|release|repo|label|gist|project|ruleset|cache|secret|variable|auth|config|ci|extension|alias:
  {does: critical changes something on the repository's host, alone: local}
gh|glab version|help|completion: local
gh|glab status|search: lookup
? gh|glab pr|mr|issue|run|workflow|release|repo|label|gist|project|ruleset|cache|secret|variable|ci|extension|alias view|list|ls|diff|checks|status|watch|trace|item-list|field-list
: {does: lookup, operands: issue}
gh repo view: {does: lookup, operands: repository}
gh|glab pr|mr checkout: {does: lookup, operands: issue}
gh run|release download: {does: lookup, options: {-D|--dir|-O|--output: write}}
gh repo clone: {reader: gh-api, does: lookup, operands: [repository, text], options: {-c|--config|-u|--upload-pack: critical takes its programs or settings from elsewhere}}
gh|glab pr|mr|issue create|new|edit|update|comment|note|close|reopen|ready|review|develop:
  does: post
  operands: issue
  options:
    -t|--title|-b|--body|-d|--description|-m|--message|--comment: content
    -F|--body-file: upload
    -B|--base|-H|--head|-l|--label|--assignee|--reviewer|--add-label|--remove-label|--reason: text
    --delete-branch: critical deletes a branch of the remote
gh pr create|new:
  does: post
  options: {-t|--title|-b|--body: content, -F|--body-file|-T: upload, -B|--base|-H|--head|-l|--label|-a|-r: text}
gh pr review:
  does: post
  operands: issue
  options: {-b|--body: content, -F|--body-file: upload, -a|--approve: critical approves a pull request}
gh pr|issue close:
  {does: post, operands: issue, options: {-c|--comment: content, -r|--reason: text, -d|--delete-branch: critical deletes a branch of the remote}}
gh label create|edit: post
gh run rerun|cancel: post
gh|glab pr|mr merge: critical merges a pull request
gh workflow run: critical starts a workflow, which can deploy or publish
gh|glab release|gist create|new|upload|edit: critical publishes
gh|glab secret|variable set|delete|remove: critical changes the repository's secrets
gh|glab auth token: critical prints a token
gh|glab auth status: {does: lookup, options: {-t|--show-token: critical prints a token}}
gh api:
  reader: gh-api
  options: {-X|--method: method, -f|--raw-field: content, -F|--field: data, --input: upload, -H|--header|-t|-p|--cache: text}

# JavaScript

npm:
  does: unknown has a subcommand that the gate does not know
  operands: mention
  options: &npm
    --prefix|-C|--dir|--cwd: folder
    -w|--workspace|--filter|-F: text
    --registry|--userconfig|--globalconfig|--proxy|--https-proxy: critical connects to another registry
    --script-shell|--node-options|--call|--shell-mode: unknown runs other code
    -g|--global|--location: flag
pnpm: {reader: task, does: project, operands: mention, options: *npm}
bun:
  does: unknown runs a script or inline code
  operands: mention
  options: {--cwd: folder, --filter|-F: {takes: text, without: unknown, does: project}, --registry: critical connects to another registry}
npm|pnpm|yarn|bun run|run-script|test|t|start|build|pack|rebuild|version|uninstall|remove|rm|prune|cache|pkg:
  {reader: task, does: project, operands: mention}
npm|pnpm|yarn|bun ls|list|why|explain|root|prefix|bin|help|pm: local
npm|pnpm|yarn|bun view|info|show|v|search|outdated|audit|ping|whoami: {does: lookup, operands: issue}
npm owner|access|dist-tag|token: critical changes who may publish, or what is published
npm owner|access|dist-tag ls|list|get: lookup
npm|pnpm|yarn|bun install|i|in|add|ci|clean-install|update|up|upgrade|dedupe|install-test|it:
  does: [install, project runs the scripts of packages]
  operands: package
  options:
    --ignore-scripts: {without: project}
    --no-ignore-scripts: project
    -g|--global|--location: critical installs software on this machine
yarn: {reader: task, does: project, operands: mention, alone: [install, project runs the scripts of packages], options: *npm}
yarn global: critical installs software on this machine
yarn workspace: {reader: task, does: project, operands: mention}
npm|pnpm|yarn|bun publish|unpublish|deprecate: critical publishes or withdraws a package
yarn npm: critical publishes a package, or changes who may
npm|pnpm|yarn|bun login|adduser|logout|team|org|profile|hook|set|link: critical changes an account or a setting of the package manager
npm|pnpm|yarn config|c: critical changes or prints the package manager's settings, which hold its tokens
npm|pnpm|yarn config get: {operands: variable}
npx|bunx|pnpx|uvx: &runner
  does: project
  operands: tool
  options:
    -p|--package|--from|--with: package
    -c|--call: script
    --python: text
    --registry|--index|--index-url: critical connects to another registry
npm|pnpm|yarn|bun exec|x|dlx: *runner
pnpm|yarn exec: {does: project, operands: command}
npm|pnpm|yarn|bun create|init: {does: project, operands: [package, text]}
node|nodejs:
  reader: interpreter
  operands: code
  alone: unknown runs code that the gate cannot read
  options:
    --env-file: read
    -r|--require|--import|--loader: {takes: mention, does: unknown runs other code}
    -e|--eval|-p|--print: code
    -v: {without: unknown}
    --test|--run: {does: project, operands: mention, without: unknown}
    -c|--check: {operands: read}
tsx|ts-node|vite-node|zx|ruby|php|lua|Rscript|julia|java|pwsh|powershell|expect|deno:
  {reader: interpreter, operands: code, alone: unknown runs code that the gate cannot read}
deno run: {operands: code}
deno test|check|lint|fmt|task|bench: project
deno publish: critical publishes a package
perl: {does: unknown runs code that the gate cannot read, operands: mention, options: {-e|-E: text, -i: {operands: write}}}
? tsc|tsgo|vue-tsc|svelte-check|eslint|prettier|biome|@biomejs/biome|oxlint|oxfmt|stylelint|knip|jest|vitest|mocha|ava|c8|nyc|playwright|cypress|vite|webpack|rollup|esbuild|tsup|swc|next|nuxt|astro|ng|turbo|nx|lerna|typedoc|markdownlint|markdownlint-cli2|cspell|madge|depcheck|tailwindcss|storybook|prisma|drizzle-kit|changeset|lint-staged
: &tool {does: project, operands: mention}
lerna|changeset publish: critical publishes packages
semantic-release|release-it|np|vsce|ovsx|twine|goreleaser|fastlane: critical publishes a release
goreleaser check|build: project

# Python

python|pypy|py:
  reader: interpreter
  operands: code
  alone: unknown runs code that the gate cannot read
  options: {-c: code, -m: command, -W|-X: text, -V: {without: unknown}}
? pytest|unittest|tox|nox|mypy|pyright|basedpyright|ty|ruff|black|isort|flake8|pylint|bandit|coverage|sphinx-build|mkdocs|pre-commit|prek|py_compile|compileall|venv|virtualenv|build|maturin|alembic
: *tool
json.tool: {operands: [read, write]}
http.server: critical opens this machine's files to others
pre-commit|prek|lefthook|husky install: critical installs hooks, which run at every commit
mkdocs gh-deploy: critical publishes
pip|pipx|uv|poetry|pdm|pipenv|hatch|conda|mamba|micromamba|pixi: {does: project, operands: mention, options: {--directory|-C: folder}}
pip|pipx|poetry|pdm|pipenv|conda list|show|freeze|check|info: local
pip index: lookup
pip|pipx uninstall: {reader: stop, does: project}
uv pip|tool: project
pip|pipx|uv|poetry|pdm|pipenv|conda|mamba|micromamba|pixi install|add|sync|lock|update|download|wheel: &pip
  does: [install, project runs the build scripts of packages]
  operands: package
  options:
    -r|--requirement|--requirements|-c|--constraint: manifest
    -e|--editable: package
    -t|--target|--prefix|--root|-d|--dest: write
    -p|--python|--group|-G|--extra|-E|--with|--only|--package|-n|--name: text
    -i|--index|--index-url|--extra-index-url|--default-index|-f|--find-links|--proxy|--source: critical connects to another registry
    --user|--system|--break-system-packages: critical installs software on this machine
uv pip install: *pip
uv pip|tool uninstall: {reader: stop, does: project}
uv pip sync|compile: {does: [install, project], operands: manifest, options: {-o|--output-file: write}}
uv tool install: critical installs software on this machine
pipx install|inject: critical installs software on this machine
uv tool run: *runner
pipx run: *runner
uv|poetry|pdm|pipenv|conda|mamba|micromamba|pixi|hatch run:
  does: project
  operands: command
  options:
    --with: package
    --env-file: read
    -p|--python|--group|--extra|--project|--package|-n|--name: text
    --index|--index-url: critical connects to another registry
uv|poetry|pdm|hatch|maturin|flit publish|upload: critical publishes a package
pip|poetry|pdm|conda config: critical changes or prints the package manager's settings, which hold its tokens

# Go, Rust and other languages

go:
  does: project
  operands: mention
  options: {-C: folder, -o|-coverprofile: write, -run|-tags|-ldflags: text, -exec|-toolexec|-vettool: {takes: script, does: unknown starts another program}}
go version|doc|help: local
go env: {options: {-w|-u: critical changes Go's settings for every project}}
go run: {operands: code}
go get: {does: install, operands: package}
go install: {does: project, operands: package}
go mod: project
go mod download|tidy|vendor: install
gofmt|goimports|gofumpt|golangci-lint|staticcheck|govulncheck|gotestsum|gopls|mockgen|buf|protoc|sqlc: *tool
cargo:
  does: project
  operands: mention
  options: {-p|--package|--features|-F: text, --target-dir: write, --config: unknown takes settings that can start a program, --registry|--index|--git: critical connects to another registry}
cargo add: {does: install, operands: package}
cargo fetch|update|generate-lockfile: install
cargo search|info: lookup
cargo install: critical installs software on this machine
cargo publish|yank|owner|login: critical publishes a package, or changes who may
rustc|rustfmt|rustdoc|wasm-pack|cc|gcc|g++|clang|clang++|javac|kotlinc|swiftc|zig: {does: project, operands: mention, options: {-o: write}}
make|gmake|just|task|ninja|rake|mage:
  does: project
  operands: mention
  options: {-C|--directory: folder, -f|--file|--makefile|--justfile|--taskfile|-E|--eval|--command: unknown runs recipes from elsewhere}
mise|asdf|nvm|fnm|pyenv|rbenv|rustup|corepack: project
mise exec|x: {does: project, operands: command}
mise|asdf|nvm|fnm|pyenv|rbenv|rustup install|use|trust|plugin|plugins: unknown installs or trusts tools outside the project
? cmake|ctest|meson|bazel|bazelisk|buck2|gradle|./gradlew|mvn|./mvnw|sbt|dotnet|swift|xcodebuild|swiftlint|swiftformat|flutter|dart|mix|rebar3|stack|cabal|bundle|rspec|rubocop|rails|composer|phpunit|phpstan|pest|clang-format|clang-tidy|shellcheck|shfmt|bats|actionlint|yamllint|hadolint|tflint|typos|codespell|vale|hugo|jekyll|dprint|taplo|stylua|ast-grep|semgrep
: *tool
gradle|./gradlew|mvn|./mvnw publish|deploy|release: critical publishes a package
dotnet nuget: critical publishes a package, or changes where packages come from
dotnet add: {does: install, operands: [text, package]}
dotnet restore: [install, project]
bundle|composer install|update|add|require: {does: [install, project runs the scripts of packages], operands: package}
bundle exec: {does: project, operands: command}
gem: unknown
gem install|push|yank|owner|signin: critical installs or publishes a gem
mix hex.publish: critical publishes a package
dart|flutter pub: project
dart|flutter pub publish: critical publishes a package

# Containers, clouds and databases

docker|podman|nerdctl|docker-compose:
  does: unknown runs or changes containers
  operands: mention
  options: {--env-file: read, --privileged|--pid|--cap-add|--host|-H|--context: critical reaches beyond a container, --push: critical publishes an image}
docker|podman ps|images|logs|version|info: local
docker|podman run|create: {does: unknown runs a container, operands: mention, options: {-v|--volume|--mount: critical gives a container this machine's files}}
docker|podman push|login: critical publishes an image, or signs in to a registry
docker|podman image|compose|manifest: {does: unknown runs or changes containers, operands: mention}
docker|podman image|compose|manifest push: critical publishes an image
? aws|gcloud|gsutil|bq|az|doctl|oci|s3cmd|kubectl|oc|helm|argocd|flux|terraform|tofu|terragrunt|pulumi|cdk|sam|serverless|sls|ansible|ansible-playbook|vercel|netlify|fly|flyctl|heroku|railway|wrangler|firebase|supabase|eas|stripe|huggingface-cli|hf
: {does: critical acts on a cloud account or a cluster, alone: local}
kubectl|oc get|describe|logs|top|explain|version|api-resources:
  {does: lookup, options: {-n|--namespace|-o|-l: text, -s|--server|--kubeconfig|--raw: critical connects to another cluster}}
kubectl|oc get|describe secret|secrets: critical prints a cluster's secrets
terraform|tofu fmt|validate|version|init|plan: project
helm lint|template|version: project
cdk synth: project
wrangler|vercel|netlify dev|build|types: project
psql|mysql|mariadb|mongosh|mongo|redis-cli|pg_dump|mysqldump|dropdb:
  {does: unknown runs statements in a database, operands: issue, options: {-h|--host: url, -c|-e|--command|--eval: text}}
