"""The calls that need no account. `{work}` is the server's folder, and `{site}` a web site on loopback.

Each list ends with a call that fails, where the server has one, since an error must pass through too.
"""

PAGES = {
    # Without an icon, a browser's failed request for one is reported with whichever call is running then.
    "index.html": '<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">'
    "<title>Shop</title><h1>Grüße</h1><p>Tea costs 3 €.</p><button>Buy</button>",
    "notes.txt": "Line one\nLine two: 日本語\n",
}
_REPO = {"repo_path": "{work}"}
_TEA = {"name": "Tea", "entityType": "product", "observations": ["costs 3 €"]}

CALLS = {
    "filesystem": [
        ("create_directory", {"path": "{work}/src"}),
        ("write_file", {"path": "{work}/src/a.txt", "content": "one\r\ntwo 🍵\n"}),
        ("edit_file", {"path": "{work}/src/a.txt", "edits": [{"oldText": "two", "newText": "2"}]}),
        ("move_file", {"source": "{work}/src/a.txt", "destination": "{work}/b.txt"}),
        ("read_text_file", {"path": "{work}/b.txt"}),
        ("read_media_file", {"path": "{work}/b.txt"}),
        ("directory_tree", {"path": "{work}"}),
        ("read_text_file", {"path": "{work}/absent.txt"}),
    ],
    "git": [
        ("git_status", _REPO),
        ("git_add", _REPO | {"files": ["README.md"]}),
        ("git_diff_staged", _REPO),
        ("git_commit", _REPO | {"message": "Begin"}),
        ("git_create_branch", _REPO | {"branch_name": "next"}),
        ("git_checkout", _REPO | {"branch_name": "next"}),
        ("git_show", _REPO | {"revision": "HEAD"}),
        ("git_checkout", _REPO | {"branch_name": "absent"}),
    ],
    "fetch": [
        ("fetch", {"url": "{site}/notes.txt"}),
        ("fetch", {"url": "{site}/index.html", "raw": True}),
        ("fetch", {"url": "{site}/absent"}),
    ],
    "memory": [
        ("create_entities", {"entities": [_TEA, _TEA | {"name": "Shop"}]}),
        ("create_relations", {"relations": [{"from": "Shop", "to": "Tea", "relationType": "sells"}]}),
        ("open_nodes", {"names": ["Tea"]}),
        ("delete_entities", {"entityNames": ["Shop"]}),
        ("read_graph", {}),
        ("add_observations", {"observations": [{"entityName": "Absent", "contents": ["x"]}]}),
    ],
    "time": [
        ("convert_time", {"source_timezone": "UTC", "time": "12:30", "target_timezone": "Asia/Tokyo"}),
        ("get_current_time", {"timezone": "Nowhere/Absent"}),
    ],
    "sequential-thinking": [
        ("sequentialthinking", {"thought": "First", "nextThoughtNeeded": True, "thoughtNumber": 1, "totalThoughts": 2}),
    ],
    "everything": [
        ("echo", {"message": "Grüße 🍵"}),
        ("get-sum", {"a": 0.1, "b": 2**53 - 2}),
        ("get-tiny-image", {}),
        ("get-annotated-message", {"messageType": "error", "includeImage": True}),
        ("get-resource-links", {"count": 2}),
        ("get-structured-content", {"location": "Chicago"}),
        ("gzip-file-as-resource", {"data": "data:text/plain,tea", "outputType": "resource"}),
        ("trigger-long-running-operation", {"duration": 0.2, "steps": 2}),
    ],
    "sqlite": [
        ("create_table", {"query": "CREATE TABLE items (name TEXT, price REAL)"}),
        ("write_query", {"query": "INSERT INTO items VALUES ('tea', 3.5)"}),
        ("read_query", {"query": "SELECT * FROM items"}),
        ("describe_table", {"table_name": "items"}),
        ("read_query", {"query": "SELECT * FROM absent"}),
    ],
    "postgres": [("query", {"sql": "SELECT 1 AS one, 'thé' AS word"}), ("query", {"sql": "SELECT * FROM absent"})],
    "playwright": [("browser_navigate", {"url": "{site}/index.html"}), ("browser_snapshot", {}), ("browser_close", {})],
    "chrome-devtools": [("new_page", {"url": "{site}/index.html"}), ("take_snapshot", {"pageId": 2})],
    "linear": [
        (
            "linear_generateOAuthAuthorizationUrl",
            {"clientId": "shop", "redirectUri": "https://shop.example/back", "scopes": ["read"], "state": "s" * 20},
        )
    ],
    "sentry": [("search_sentry_tools", {"query": "releases", "limit": 2})],
    "google-workspace": [("generate_trigger_code", {"trigger_type": "on_open", "function_name": "greet"})],
}
