// The official TypeScript client. It reads one job as JSON, and prints the server's tools and the calls' results.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const { modules, server, calls } = JSON.parse(readFileSync(0, "utf8"));
const sdk = (path) => createRequire(`${modules}/`)(`@modelcontextprotocol/sdk/client/${path}.js`);

const transport = server.url
  ? new (sdk("streamableHttp").StreamableHTTPClientTransport)(new URL(server.url), {
      requestInit: { headers: server.headers },
    })
  : new (sdk("stdio").StdioClientTransport)({
      command: server.command[0],
      args: server.command.slice(1),
      env: server.env,
      cwd: server.cwd,
      stderr: "ignore",
    });
const client = new (sdk("index").Client)({ name: "compatibility", version: "1" });
await client.connect(transport, { timeout: 300_000 });

const { tools } = await client.listTools({}, { timeout: 300_000 });
const results = [];
for (const [name, args] of calls) {
  const call = client.callTool({ name, arguments: args }, undefined, { timeout: 300_000 });
  results.push(await call.catch((error) => ({ error: error.message.replace(/^(MCP error -?\d+: )+/, "") })));
}
await client.close();
process.stdout.write(JSON.stringify({ tools, results }));
