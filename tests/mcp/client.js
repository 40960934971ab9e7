// Drives a server's command with an official client, and prints what it got as JSON.
// usage: node client.js sdk|legacy|modern '{"command", "args"}' '[{"name", "arguments"}, ...]'
const [kind, server, calls] = [process.argv[2], ...process.argv.slice(3).map((a) => JSON.parse(a))];
const old = kind === "sdk";
const { Client } = await import(
  old ? "@modelcontextprotocol/sdk/client/index.js" : "@modelcontextprotocol/client");
const { StdioClientTransport } = await import(
  old ? "@modelcontextprotocol/sdk/client/stdio.js" : "@modelcontextprotocol/client/stdio");
const elicitation = old
  ? (await import("@modelcontextprotocol/sdk/types.js")).ElicitRequestSchema : "elicitation/create";

const client = new Client({ name: "test", version: "1" }, {
  capabilities: { elicitation: { form: {} } },
  ...(kind === "modern" && { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
});
const questions = [];
client.setRequestHandler(elicitation, ({ params }) => {
  questions.push(params.message);
  return params.message.includes("unwanted")
    ? { action: "decline" } : { action: "accept", content: { approve: true } };
});
await client.connect(new StdioClientTransport({ ...server, env: process.env }));
const tools = (await client.listTools()).tools.map((tool) => tool.name);
const results = [];
for (const call of calls) results.push(await client.callTool(call));
await client.close();
console.log(JSON.stringify({ tools, results, questions }));
