// A server on the official SDK that speaks the stateless revision too.
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

serveStdio(() => {
  const server = new McpServer({ name: "modern", version: "1" });
  for (const name of ["hello", "deploy", "unwanted", "drop"])
    server.registerTool(name, {}, () => ({ content: [{ type: "text", text: `ran ${name}` }] }));
  return server;
});
