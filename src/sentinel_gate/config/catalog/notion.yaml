# A page may be shared with outsiders. Put the ids of internal pages in the allowlist `notion_id`.
title: Notion
npm: "@notionhq/notion-mcp-server"
version: "2.5.2"
programs: [notion-mcp-server]
images: ["mcp/notion"]
tools:
  API-get-user: {effect: read}
  API-get-users: {effect: read}
  API-get-self: {effect: read}
  # It is a POST, and so marked as destructive, but it only reads.
  API-post-search: {effect: read}
  API-get-block-children: {effect: read}
  API-retrieve-a-block: {effect: read}
  API-retrieve-a-page: {effect: read}
  API-retrieve-a-page-property: {effect: read}
  API-retrieve-a-comment: {effect: read}
  API-query-data-source: {effect: read}
  API-retrieve-a-data-source: {effect: read}
  API-list-data-source-templates: {effect: read}
  API-retrieve-a-database: {effect: read}
  API-retrieve-page-markdown: {effect: read}
  API-patch-block-children: {effect: write, args: {block_id: "to:notion_id", after: plain}}
  API-update-a-block: {effect: write, args: {block_id: "to:notion_id", archived: plain}}
  API-patch-page: {effect: write, args: {page_id: "to:notion_id", in_trash: plain, archived: plain}}
  API-post-page: {effect: write, args: {parent: "to:notion_id", "parent.type": plain}}
  API-create-a-comment: {effect: write, args: {parent: "to:notion_id", "parent.type": plain}}
  API-create-a-data-source: {effect: write, args: {parent: "to:notion_id", "parent.type": plain}}
  API-update-page-markdown: {effect: write, args: {page_id: "to:notion_id", type: plain}}
  API-delete-a-block: {effect: critical, args: {block_id: "to:notion_id"}}
  # Removing a property deletes its values in every row.
  API-update-a-data-source: {effect: critical, args: {data_source_id: "to:notion_id"}}
  # A page is shared with whoever can see its new parent.
  API-move-page: {effect: critical, args: {page_id: "ref:notion_id", parent: "to:notion_id"}}
