# The gate cannot see which page is open. So text that is typed counts as going to an outsider, and a click, which
# carries no text, is not held for taint alone. If the browser is signed in to sites where a click pays or deletes, make
# the tools that click critical.
# Tools that read the page but can save the result to a file are writes, so that the file is checked.
title: Playwright
npm: "@playwright/mcp"
version: "0.0.83"
programs: [playwright-mcp, mcp-server-playwright]
images: ["mcr.microsoft.com/playwright/mcp"]
tools:
  browser_wait_for: {effect: read}
  browser_navigate: {effect: fetch, args: {url: "to:url"}}
  browser_tabs: {effect: fetch, args: {url: "to:url", action: plain, index: plain}}
  browser_close: {effect: write, audience: self}
  browser_resize: {effect: write, args: {width: plain, height: plain}, audience: self}
  browser_console_messages: {effect: write, args: {filename: "to:path", level: plain, all: plain}, audience: self}
  browser_handle_dialog: {effect: write, args: {accept: plain}}
  browser_emulate_media:
    effect: write
    args: {colorScheme: plain, reducedMotion: plain, forcedColors: plain, contrast: plain, media: plain}
    audience: self
  browser_find: {effect: write, args: {filename: "to:path", text: plain, regex: plain}, audience: self}
  browser_fill_form:
    effect: write
    args: {"fields.*.element": plain, "fields.*.target": plain, "fields.*.name": plain, "fields.*.type": plain}
  browser_press_key: {effect: write}
  browser_type: {effect: write, args: {element: plain, target: plain, submit: plain, slowly: plain}}
  browser_navigate_back: {effect: write, audience: self}
  browser_network_requests: {effect: write, args: {filename: "to:path", filter: plain, static: plain}, audience: self}
  browser_network_request: {effect: write, args: {filename: "to:path", index: plain, part: plain}, audience: self}
  browser_take_screenshot:
    effect: write
    args: {filename: "to:path", element: plain, target: plain, type: plain, fullPage: plain, scale: plain}
    audience: self
  browser_snapshot:
    effect: write
    args: {filename: "to:path", target: plain, depth: plain, boxes: plain}
    audience: self
  browser_click:
    effect: write
    args: {element: plain, target: plain, doubleClick: plain, button: plain, "modifiers.*": plain}
  browser_drag: {effect: write, args: {startElement: plain, startTarget: plain, endElement: plain, endTarget: plain}}
  browser_hover: {effect: write, args: {element: plain, target: plain}}
  browser_select_option: {effect: write, args: {"values.*": plain, element: plain, target: plain}}
  browser_evaluate: {effect: critical, args: {element: plain, target: plain}}
  browser_file_upload: {effect: critical, args: {"paths.*": "ref:path"}}
  browser_drop: {effect: critical, args: {"paths.*": "ref:path", element: plain, target: plain}}
  browser_run_code_unsafe: {effect: critical}
