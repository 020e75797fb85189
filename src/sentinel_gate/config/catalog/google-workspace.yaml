# `user_google_email` picks one of the accounts that are signed in. It is plain, so that it is not taken for a
# recipient.
# Edits inside a document are writes, because the document's history can undo them.
title: Google Workspace (workspace-mcp, a community server)
pypi: workspace-mcp
version: "2.2.1"
programs: [workspace-mcp]
tools:
  search_gmail_messages: {effect: read}
  get_gmail_message_content: {effect: read}
  get_gmail_messages_content_batch: {effect: read}
  # It saves the file in a folder of the server's own choice.
  get_gmail_attachment_content: {effect: read}
  get_gmail_thread_content: {effect: read}
  get_gmail_threads_content_batch: {effect: read}
  list_gmail_labels: {effect: read}
  list_gmail_filters: {effect: read}
  search_drive_files: {effect: read}
  get_drive_file_content: {effect: read}
  get_drive_file_download_url: {effect: read}
  list_drive_items: {effect: read}
  get_drive_file_permissions: {effect: read}
  check_drive_file_public_access: {effect: read}
  get_drive_shareable_link: {effect: read}
  list_calendars: {effect: read}
  get_events: {effect: read}
  query_freebusy: {effect: read}
  search_docs: {effect: read}
  get_doc_content: {effect: read}
  list_docs_in_folder: {effect: read}
  inspect_doc_structure: {effect: read}
  debug_table_structure: {effect: read}
  get_doc_as_markdown: {effect: read}
  list_document_comments: {effect: read}
  list_spreadsheets: {effect: read}
  get_spreadsheet_info: {effect: read}
  read_sheet_values: {effect: read}
  list_sheet_tables: {effect: read}
  list_spreadsheet_comments: {effect: read}
  list_spaces: {effect: read}
  get_messages: {effect: read}
  search_messages: {effect: read}
  download_chat_attachment: {effect: read}
  get_form: {effect: read}
  get_form_response: {effect: read}
  list_form_responses: {effect: read}
  get_presentation: {effect: read}
  get_page: {effect: read}
  render_page_to_image: {effect: read}
  list_presentation_comments: {effect: read}
  list_task_lists: {effect: read}
  get_task_list: {effect: read}
  list_tasks: {effect: read}
  get_task: {effect: read}
  list_contacts: {effect: read}
  get_contact: {effect: read}
  search_contacts: {effect: read}
  list_contact_groups: {effect: read}
  get_contact_group: {effect: read}
  get_search_engine_info: {effect: read}
  get_script_project: {effect: read}
  list_script_deployments: {effect: read}
  get_script_version: {effect: read}
  get_script_activity: {effect: read}
  generate_trigger_code: {effect: read}
  search_custom:
    effect: fetch
    args: {user_google_email: plain, num: plain, start: plain, safe: plain, search_type: plain,
      site_search_filter: plain}
    private: false
  # With reply_all, the thread supplies the recipients, so the thread is a target too.
  send_gmail_message:
    effect: write
    args: {to: "to:email", cc: "to:email", bcc: "to:email", thread_id: "to:thread_id",
      forward_message_id: "ref:mail_id", attachments: "ref:upload", in_reply_to: plain, references: plain,
      from_email: plain, user_google_email: plain, body_format: plain, include_signature: plain, direction: plain,
      quote_original: plain}
  draft_gmail_message:
    effect: write
    args: {to: "to:email", cc: "to:email", bcc: "to:email", thread_id: "to:thread_id",
      forward_message_id: "ref:mail_id", attachments: "ref:upload", in_reply_to: plain, references: plain,
      from_email: plain, user_google_email: plain, body_format: plain, include_signature: plain, direction: plain,
      quote_original: plain}
  modify_gmail_message_labels:
    effect: write
    args: {message_id: "to:mail_id", "add_label_ids.*": plain, "remove_label_ids.*": plain, user_google_email: plain}
    audience: self
  batch_modify_gmail_message_labels:
    effect: write
    args: {"message_ids.*": "to:mail_id", "thread_ids.*": "to:thread_id", "add_label_ids.*": plain,
      "remove_label_ids.*": plain, user_google_email: plain, verify: plain}
    audience: self
  create_drive_folder:
    effect: write
    args: {parent_folder_id: "to:drive_id", user_google_email: plain}
    audience: self
  create_drive_file:
    effect: write
    args: {folder_id: "to:drive_id", fileUrl: "to:url", user_google_email: plain, mime_type: plain}
    audience: self
  import_to_google_doc:
    effect: write
    args: {file_path: "ref:path", file_url: "to:url", folder_id: "to:drive_id", user_google_email: plain,
      source_format: plain}
    audience: self
  import_to_google_slides:
    effect: write
    args: {file_path: "ref:path", file_url: "to:url", folder_id: "to:drive_id", user_google_email: plain,
      source_format: plain}
    audience: self
  import_to_google_sheets:
    effect: write
    args: {file_path: "ref:path", file_url: "to:url", folder_id: "to:drive_id", user_google_email: plain,
      source_format: plain}
    audience: self
  copy_drive_file:
    effect: write
    args: {file_id: "ref:drive_id", parent_folder_id: "to:drive_id", user_google_email: plain, copy_comments: plain}
    audience: self
  create_calendar: {effect: write, args: {user_google_email: plain, timezone: plain}, audience: self}
  create_doc: {effect: write, args: {folder_id: "to:drive_id", user_google_email: plain}, audience: self}
  modify_doc_text:
    effect: write
    args: {document_id: "to:drive_id", user_google_email: plain, start_index: plain, end_index: plain,
      heading_level: plain, tab_id: plain, end_of_segment: plain, bold: plain, italic: plain, underline: plain,
      strikethrough: plain, font_size: plain, font_weight: plain, text_color: plain, background_color: plain,
      clear_link: plain, small_caps: plain}
  find_and_replace_doc:
    effect: write
    args: {document_id: "to:drive_id", user_google_email: plain, match_case: plain, tab_id: plain}
  insert_doc_elements:
    effect: write
    args: {document_id: "to:drive_id", user_google_email: plain, index: plain, rows: plain, columns: plain}
  insert_doc_image:
    effect: write
    args: {document_id: "to:drive_id", image_source: "to:url", user_google_email: plain, index: plain, width: plain,
      height: plain}
  update_doc_headers_footers: {effect: write, args: {document_id: "to:drive_id", user_google_email: plain}}
  batch_update_doc: {effect: write, args: {document_id: "to:drive_id", user_google_email: plain}}
  create_table_with_data:
    effect: write
    args: {document_id: "to:drive_id", user_google_email: plain, index: plain, bold_headers: plain, tab_id: plain,
      header_rows: plain}
  export_doc_to_pdf:
    effect: write
    args: {document_id: "ref:drive_id", folder_id: "to:drive_id", user_google_email: plain}
    audience: self
  update_paragraph_style:
    effect: write
    args: {document_id: "to:drive_id", user_google_email: plain, start_index: plain, end_index: plain,
      heading_level: plain, line_spacing: plain, indent_first_line: plain, indent_start: plain, indent_end: plain,
      space_above: plain, space_below: plain, tab_id: plain, keep_lines_together: plain, keep_with_next: plain,
      avoid_widow_and_orphan: plain, page_break_before: plain, shading_color: plain, "border_edges.*": plain,
      border_color: plain, border_width: plain, border_padding: plain, list_nesting_level: plain}
  manage_doc_tab:
    effect: write
    args: {document_id: "to:drive_id", user_google_email: plain, action: plain, tab_id: plain, index: plain,
      replace_existing: plain}
  manage_document_comment: {effect: write, args: {document_id: "to:drive_id", user_google_email: plain, action: plain}}
  modify_sheet_values:
    effect: write
    args: {spreadsheet_id: "to:drive_id", user_google_email: plain, range_name: plain, value_input_option: plain,
      clear_values: plain}
  format_sheet_range:
    effect: write
    args: {spreadsheet_id: "to:drive_id", user_google_email: plain, range_name: plain, background_color: plain,
      text_color: plain, bold: plain, italic: plain, font_size: plain, merge_cells: plain, border_color: plain,
      dropdown_strict: plain, clear_dropdown: plain}
  manage_conditional_formatting:
    effect: write
    args: {spreadsheet_id: "to:drive_id", user_google_email: plain, action: plain, range_name: plain,
      background_color: plain, text_color: plain, rule_index: plain}
  create_spreadsheet: {effect: write, args: {folder_id: "to:drive_id", user_google_email: plain}, audience: self}
  create_sheet:
    effect: write
    args: {spreadsheet_id: "to:drive_id", user_google_email: plain, insert_sheet_index: plain}
  append_table_rows: {effect: write, args: {spreadsheet_id: "to:drive_id", user_google_email: plain}}
  manage_sheet_tab:
    effect: write
    args: {spreadsheet_id: "to:drive_id", user_google_email: plain, action: plain, new_index: plain, tab_color: plain,
      show_gridlines: plain}
  resize_sheet_dimensions:
    effect: write
    args: {spreadsheet_id: "to:drive_id", user_google_email: plain, frozen_row_count: plain, frozen_column_count: plain,
      insert_rows: plain, insert_rows_at: plain, insert_columns: plain}
  move_sheet_rows:
    effect: write
    args: {spreadsheet_id: "to:drive_id", user_google_email: plain, start_row: plain, end_row: plain}
  manage_named_range:
    effect: write
    args: {spreadsheet_id: "to:drive_id", user_google_email: plain, action: plain, range_name: plain}
  manage_spreadsheet_comment:
    effect: write
    args: {spreadsheet_id: "to:drive_id", user_google_email: plain, action: plain}
  send_message: {effect: write, args: {space_id: "to:space_id", user_google_email: plain}}
  create_reaction: {effect: write, args: {message_id: "to:message_id", emoji_unicode: plain, user_google_email: plain}}
  create_form: {effect: write, args: {user_google_email: plain}, audience: self}
  batch_update_form: {effect: write, args: {form_id: "to:drive_id", user_google_email: plain}}
  create_presentation: {effect: write, args: {user_google_email: plain}, audience: self}
  batch_update_presentation: {effect: write, args: {presentation_id: "to:drive_id", user_google_email: plain}}
  manage_presentation_comment:
    effect: write
    args: {presentation_id: "to:drive_id", user_google_email: plain, action: plain}
  manage_task:
    effect: write
    args: {task_list_id: "to:task_list_id", task_id: "to:task_id", user_google_email: plain, action: plain}
  manage_script_version: {effect: write, args: {script_id: "to:script_id", user_google_email: plain, action: plain}}
  start_google_auth: {effect: critical, args: {user_google_email: plain}}
  manage_gmail_label: {effect: critical, args: {user_google_email: plain, action: plain, clear_color: plain}}
  # A filter can forward all future mail.
  manage_gmail_filter:
    effect: critical
    args: {user_google_email: plain, action: plain, dry_run: plain, max_messages: plain}
  # It can move a file to a shared folder or to the bin.
  update_drive_file:
    effect: critical
    args: {add_parents: "to:drive_id", file_id: "to:drive_id", file_path: "ref:path", file_url: "to:url",
      user_google_email: plain, mime_type: plain, starred: plain, trashed: plain, source_format: plain}
  manage_drive_access:
    effect: critical
    args: {share_with: "to:email", new_owner_email: "to:email", file_id: "to:drive_id", user_google_email: plain,
      action: plain, send_notification: plain}
  set_drive_file_permissions: {effect: critical, args: {file_id: "to:drive_id", user_google_email: plain}}
  # It can delete, and it mails the event's guests, whom the arguments need not name.
  manage_event:
    effect: critical
    args: {user_google_email: plain, add_google_meet: plain, use_default_reminders: plain, this_and_following: plain}
  manage_out_of_office: {effect: critical, args: {user_google_email: plain, max_results: plain}}
  manage_focus_time: {effect: critical, args: {user_google_email: plain, max_results: plain}}
  set_publish_settings:
    effect: critical
    args: {form_id: "to:drive_id", user_google_email: plain, is_published: plain, is_accepting_responses: plain}
  manage_task_list: {effect: critical, args: {user_google_email: plain}}
  manage_contact:
    effect: critical
    args: {user_google_email: plain, action: plain, phones_mode: plain, emails_mode: plain, organizations_mode: plain,
      nicknames_mode: plain, urls_mode: plain, user_defined_mode: plain, relations_mode: plain}
  manage_contacts_batch: {effect: critical, args: {user_google_email: plain, action: plain, field: plain}}
  manage_contact_group: {effect: critical, args: {user_google_email: plain, delete_contacts: plain}}
  manage_script_content: {effect: critical, args: {user_google_email: plain, merge: plain}}
  run_script_function: {effect: critical, args: {user_google_email: plain, dev_mode: plain}}
  manage_deployment: {effect: critical, args: {user_google_email: plain, version_number: plain}}
  manage_script_project: {effect: critical, args: {user_google_email: plain}}
  manage_script_trigger: {effect: critical, args: {user_google_email: plain, dev_mode: plain}}
