// Makes one call with an official client. Prints each elicitation, and then the result, as a line of JSON.
const [major, url, call] = process.argv.slice(2);
const print = (value) => console.log(JSON.stringify(value));

const old = major === "1";
const { Client } = await import(old ? "@modelcontextprotocol/sdk/client/index.js" : "@modelcontextprotocol/client");
const { StreamableHTTPClientTransport } = await import(
  old ? "@modelcontextprotocol/sdk/client/streamableHttp.js" : "@modelcontextprotocol/client"
);
const elicit = old ? (await import("@modelcontextprotocol/sdk/types.js")).ElicitRequestSchema : "elicitation/create";

const client = new Client(
  { name: "test", version: "1" },
  { capabilities: { elicitation: { form: {}, url: {} } }, versionNegotiation: { mode: "auto" } },
);
client.setRequestHandler(elicit, ({ params }) => {
  print(params);
  return { action: "accept" };
});
const headers = { Authorization: `Bearer ${process.env.SENTINEL_API_KEY}` };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
print(await client.callTool(JSON.parse(call)));
await client.close();
