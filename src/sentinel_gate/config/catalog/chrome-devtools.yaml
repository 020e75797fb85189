# The gate cannot see which page is open. So text that is typed counts as going to an outsider, and a click, which
# carries no text, is not held for taint alone. If the browser is signed in to sites where a click pays or deletes, make
# the tools that click critical.
# Tools that read the page but can save the result to a file are writes, so that the file is checked.
title: Chrome DevTools
npm: chrome-devtools-mcp
version: "1.11.0"
programs: [chrome-devtools-mcp]
tools:
  get_console_message: {effect: read}
  get_css_styles: {effect: read}
  list_console_messages: {effect: read}
  list_network_requests: {effect: read}
  list_pages: {effect: read}
  performance_analyze_insight: {effect: read}
  select_page: {effect: read}
  wait_for: {effect: read}
  # A script is declared as a target, so that it is held unless the user wrote it.
  navigate_page:
    effect: fetch
    args: {url: "to:url", initScript: "to:script", pageId: plain, type: plain, ignoreCache: plain,
      handleBeforeUnload: plain, timeout: plain}
  new_page: {effect: fetch, args: {url: "to:url", isolatedContext: plain, background: plain, timeout: plain}}
  click: {effect: write, args: {pageId: plain, uid: plain, dblClick: plain, includeSnapshot: plain}}
  close_page: {effect: write, args: {pageId: plain}, audience: self}
  drag: {effect: write, args: {from_uid: plain, to_uid: plain, pageId: plain, includeSnapshot: plain}}
  emulate:
    effect: write
    args: {viewport: plain, pageId: plain, networkConditions: plain, cpuThrottlingRate: plain, colorScheme: plain,
      forcedColors: plain, prefersContrast: plain, prefersReducedMotion: plain}
  fill: {effect: write, args: {pageId: plain, uid: plain, includeSnapshot: plain}}
  fill_form: {effect: write, args: {"elements.*.uid": plain, pageId: plain, includeSnapshot: plain}}
  get_network_request:
    effect: write
    args: {requestFilePath: "to:path", responseFilePath: "to:path", pageId: plain, reqid: plain}
    audience: self
  handle_dialog: {effect: write, args: {pageId: plain, action: plain}}
  hover: {effect: write, args: {pageId: plain, uid: plain, includeSnapshot: plain}}
  lighthouse_audit:
    effect: write
    args: {outputDirPath: "to:path", pageId: plain, mode: plain, device: plain}
    audience: self
  performance_start_trace:
    effect: write
    args: {filePath: "to:path", pageId: plain, reload: plain, autoStop: plain, ignoreCache: plain}
    audience: self
  performance_stop_trace: {effect: write, args: {filePath: "to:path", pageId: plain}, audience: self}
  press_key: {effect: write, args: {pageId: plain, includeSnapshot: plain}}
  resize_page: {effect: write, args: {pageId: plain, width: plain, height: plain}, audience: self}
  screencast_start: {effect: write, args: {filePath: "to:path", pageId: plain}, audience: self}
  screencast_stop: {effect: write, args: {pageId: plain}, audience: self}
  take_heapsnapshot: {effect: write, args: {filePath: "to:path", pageId: plain}, audience: self}
  take_screenshot:
    effect: write
    args: {filePath: "to:path", pageId: plain, format: plain, quality: plain, uid: plain, fullPage: plain}
    audience: self
  take_snapshot: {effect: write, args: {filePath: "to:path", pageId: plain, verbose: plain}, audience: self}
  type_text: {effect: write, args: {pageId: plain}}
  evaluate_script: {effect: critical, args: {pageId: plain, format: plain, waitForStableDom: plain}}
  upload_file: {effect: critical, args: {"filePaths.*": "ref:path", pageId: plain, uid: plain, includeSnapshot: plain}}
