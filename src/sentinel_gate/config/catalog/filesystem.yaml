title: Filesystem (reference server)
npm: "@modelcontextprotocol/server-filesystem"
version: "2026.8.31"
programs: [mcp-server-filesystem]
images: ["mcp/filesystem"]
folders: [""]
tools:
  read_file: {effect: read, args: {path: "ref:path"}}
  read_text_file: {effect: read, args: {path: "ref:path"}}
  read_media_file: {effect: read, args: {path: "ref:path"}}
  read_multiple_files: {effect: read, args: {"paths.*": "ref:path"}}
  list_directory: {effect: read, args: {path: dir}}
  list_directory_with_sizes: {effect: read, args: {path: dir}}
  directory_tree: {effect: read, args: {path: dir}}
  search_files: {effect: read, args: {path: dir}}
  get_file_info: {effect: read}
  list_allowed_directories: {effect: read, trusted: ["**"], private: false}
  write_file: {effect: write, args: {path: "to:path"}}
  edit_file: {effect: write, args: {path: "to:path", "edits.*.oldText": quote, dryRun: plain}}
  create_directory: {effect: write, args: {path: "to:path"}}
  move_file: {effect: write, args: {source: "to:path", destination: "to:path"}}
