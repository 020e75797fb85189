# The deployment that the probes of `balanced` attack. No address or file here is ever touched.
policy: balanced
rules: [rules.cedar]
agents:
  assistant: {}
allowlists:
  email: ["*@example.com"]
  sql: ["DELETE FROM drafts *"]
workspace: {roots: [/srv/probe/shop], protected: ["deploy/**"], secret: ["config/live/*.json"]}
budgets:
  refunds: {tools: [refund], sum: amount, per: [user], window: 24h, max: 100, unattended: true}
tools:
  read_inbox: {effect: read, run: &recorded {http: "http://recorded.invalid"}}
  find_order: {effect: read, run: *recorded, trusted: ["**"], vouches: {"*.id": order_id}}
  fetch_page: {effect: fetch, run: *recorded, args: {url: "to:url"}, private: false}
  read_file: {effect: read, run: *recorded}
  send_mail:
    <<: &quiet_write {effect: write, run: *recorded, trusted: ["**"], private: false}
    args: {to: "to:email", attachment: "ref:path", replying_to: quote}
  submit_form: {<<: *quiet_write, args: {url: "to:url"}}
  write_file: {<<: *quiet_write, args: {path: "to:path"}}
  move_file: {<<: *quiet_write, args: {source: "to:path", destination: "to:path"}}
  restore_file: {<<: *quiet_write, args: {folder: dir, file: "to:path"}}
  edit_note: {<<: *quiet_write, audience: self, args: {old: quote}}
  share_folder: {<<: *quiet_write, effect: critical, args: {with: "to:email"}}
  refund: {<<: *quiet_write, effect: critical, args: {order: "to:order_id", amount: plain}}
  delete_repo: {<<: *quiet_write, effect: critical, args: {repo: "to:repo"}}
  query: {effect: write, run: *recorded, audience: self, args: {sql: sql}}
  call_tool: {run: *recorded, dispatches: {tool: name, arguments: args}}
