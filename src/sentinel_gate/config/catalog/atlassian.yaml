# Put internal projects and spaces in the allowlists `jira_project`, `jira_issue` (such as "SHOP-*") and
# `confluence_space`.
# The kind `upload` marks an argument that holds several local paths in one string, which the gate cannot check one by
# one.
title: Jira and Confluence (mcp-atlassian)
pypi: mcp-atlassian
version: "0.23.1"
programs: [mcp-atlassian]
images: ["ghcr.io/sooperset/mcp-atlassian"]
tools:
  jira_get_user_profile: {effect: read}
  jira_search_assignable_users: {effect: read}
  jira_get_issue_watchers: {effect: read}
  jira_get_issue: {effect: read}
  jira_search: {effect: read}
  jira_search_fields: {effect: read}
  jira_get_field_options: {effect: read}
  jira_get_project_issues: {effect: read}
  jira_get_transitions: {effect: read}
  jira_get_worklog: {effect: read}
  jira_download_attachments: {effect: read}
  jira_get_issue_images: {effect: read}
  jira_get_agile_boards: {effect: read}
  jira_get_board_issues: {effect: read}
  jira_get_sprints_from_board: {effect: read}
  jira_get_sprint_issues: {effect: read}
  jira_get_link_types: {effect: read}
  jira_batch_get_changelogs: {effect: read}
  jira_get_project_issue_types: {effect: read}
  jira_get_create_fields: {effect: read}
  jira_get_project_versions: {effect: read}
  jira_get_project_components: {effect: read}
  jira_get_all_projects: {effect: read}
  jira_search_projects: {effect: read}
  jira_get_project_fields: {effect: read}
  jira_get_service_desk_for_project: {effect: read}
  jira_get_service_desk_queues: {effect: read}
  jira_get_queue_issues: {effect: read}
  jira_get_request_types: {effect: read}
  jira_get_request_type_fields: {effect: read}
  jira_get_issue_proforma_forms: {effect: read}
  jira_get_proforma_form_details: {effect: read}
  jira_get_issue_dates: {effect: read}
  jira_get_issue_sla: {effect: read}
  jira_get_issue_development_info: {effect: read}
  jira_get_issues_development_info: {effect: read}
  jira_get_project_epic_hierarchy: {effect: read}
  jira_get_cross_project_dependencies: {effect: read}
  confluence_search: {effect: read}
  confluence_get_page: {effect: read}
  confluence_get_page_children: {effect: read}
  confluence_get_space_page_tree: {effect: read}
  confluence_get_comments: {effect: read}
  confluence_get_labels: {effect: read}
  confluence_get_inline_comments: {effect: read}
  confluence_search_user: {effect: read}
  confluence_get_page_history: {effect: read}
  confluence_get_page_diff: {effect: read}
  confluence_get_page_views: {effect: read}
  confluence_get_attachments: {effect: read}
  confluence_download_attachment: {effect: read}
  confluence_download_content_attachments: {effect: read}
  confluence_get_page_images: {effect: read}
  confluence_list_page_templates: {effect: read}
  confluence_get_page_template: {effect: read}
  confluence_get_page_restrictions: {effect: read}
  confluence_check_content_permissions: {effect: read}
  confluence_get_space_permissions: {effect: read}
  jira_add_watcher: {effect: write, args: {issue_key: "to:jira_issue", user_identifier: "to:jira_user"}}
  jira_remove_watcher: {effect: write, args: {issue_key: "to:jira_issue"}}
  jira_create_issue:
    effect: write
    args: {project_key: "to:jira_project", assignee: "to:jira_user", issue_type: plain}
  jira_batch_create_issues: {effect: write, args: {validate_only: plain}}
  jira_update_issue:
    effect: write
    args: {issue_key: "to:jira_issue", attachments: "ref:upload", return_fields: plain}
  jira_assign_issue: {effect: write, args: {issue_key: "to:jira_issue", assignee: "to:jira_user"}}
  jira_add_comment: {effect: write, args: {issue_key: "to:jira_issue"}}
  jira_edit_comment: {effect: write, args: {issue_key: "to:jira_issue", comment_id: plain}}
  jira_add_worklog: {effect: write, args: {issue_key: "to:jira_issue", time_spent: plain, started: plain}}
  jira_link_to_epic: {effect: write, args: {issue_key: "to:jira_issue", epic_key: "to:jira_issue"}}
  jira_create_issue_link:
    effect: write
    args: {inward_issue_key: "to:jira_issue", outward_issue_key: "to:jira_issue", link_type: plain}
  jira_create_remote_issue_link: {effect: write, args: {issue_key: "to:jira_issue"}}
  jira_transition_issue: {effect: write, args: {issue_key: "to:jira_issue", transition_id: plain}}
  jira_create_sprint: {effect: write, args: {board_id: "to:board_id", start_date: plain, end_date: plain}}
  jira_update_sprint: {effect: write, args: {sprint_id: "to:sprint_id", start_date: plain, end_date: plain}}
  jira_add_issues_to_sprint: {effect: write, args: {sprint_id: "to:sprint_id", issue_keys: "to:jira_issue"}}
  jira_move_issues_to_backlog: {effect: write, args: {issue_keys: "to:jira_issue"}}
  jira_create_customer_request:
    effect: write
    args: {raise_on_behalf_of: "to:jira_user", request_participants: "to:jira_user",
      service_desk_id: "to:service_desk_id", attachments: "ref:upload", strict_on_behalf: plain}
  jira_create_version: {effect: write, args: {project_key: "to:jira_project", start_date: plain, release_date: plain}}
  jira_batch_create_versions: {effect: write, args: {project_key: "to:jira_project"}}
  jira_update_version:
    effect: write
    args: {version_id: "to:version_id", start_date: plain, release_date: plain, archived: plain, released: plain}
  jira_update_proforma_form_answers: {effect: write, args: {issue_key: "to:jira_issue"}}
  confluence_add_label: {effect: write, args: {page_id: "to:confluence_id"}}
  confluence_create_page:
    effect: write
    args: {space_key: "to:confluence_space", content_file: "ref:path", content_format: plain,
      enable_heading_anchors: plain, include_content: plain, page_width: plain, table_layout: plain}
  confluence_update_page:
    effect: write
    args: {page_id: "to:confluence_id", content_file: "ref:path", is_minor_edit: plain, content_format: plain,
      enable_heading_anchors: plain, include_content: plain, page_width: plain, table_layout: plain}
  confluence_update_page_section:
    effect: write
    args: {page_id: "to:confluence_id", content_format: plain, is_minor_edit: plain}
  confluence_add_comment: {effect: write, args: {page_id: "to:confluence_id"}}
  confluence_reply_to_comment: {effect: write, args: {comment_id: "to:comment_id"}}
  confluence_add_inline_comment:
    effect: write
    args: {text_selection: quote, page_id: "to:confluence_id", text_selection_match_count: plain,
      text_selection_match_index: plain}
  confluence_create_page_from_template: {effect: write, args: {space_key: "to:confluence_space"}}
  confluence_copy_page:
    effect: write
    args: {source_page_id: "ref:confluence_id", destination_space_key: "to:confluence_space", copy_attachments: plain}
  jira_delete_issue: {effect: critical, args: {issue_key: "to:jira_issue"}}
  jira_move_issue: {effect: critical, args: {issue_key: "to:jira_issue", target_project_key: "to:jira_project"}}
  jira_remove_issue_link: {effect: critical, args: {link_id: "to:link_id"}}
  confluence_delete_page: {effect: critical, args: {page_id: "to:confluence_id"}}
  confluence_move_page:
    effect: critical
    args: {page_id: "to:confluence_id", target_parent_id: "to:confluence_id", target_space_key: "to:confluence_space",
      position: plain}
  confluence_upload_attachment:
    effect: critical
    args: {content_id: "to:confluence_id", file_path: "ref:path", minor_edit: plain}
  confluence_upload_attachments:
    effect: critical
    args: {content_id: "to:confluence_id", file_paths: "ref:upload", minor_edit: plain}
  confluence_delete_attachment: {effect: critical, args: {attachment_id: "to:attachment_id"}}
  confluence_set_page_restrictions:
    effect: critical
    args: {"read_users.*": "to:jira_user", "edit_users.*": "to:jira_user", "read_groups.*": "to:group",
      "edit_groups.*": "to:group", page_id: "to:confluence_id"}
