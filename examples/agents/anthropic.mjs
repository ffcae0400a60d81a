// ANTHROPIC_API_KEY=… node examples/agents/anthropic.mjs "What is the 100th prime?"
import Anthropic from "@anthropic-ai/sdk";
import { createClient, untrustedContentPrompt as system } from "fumehood/client";

const fumehood = createClient({ url: process.env.FUMEHOOD_URL, key: process.env.FUMEHOOD_API_KEY });
const anthropic = new Anthropic();
const model = process.env.MODEL ?? "claude-sonnet-4-5";
const tools = await fumehood.tools("anthropic");
const messages = [{ role: "user", content: process.argv[2] }];

for (let turn = 0; turn < 20; turn++) {
  const reply = await anthropic.messages.create({ model, max_tokens: 4096, system, tools, messages });
  messages.push({ role: "assistant", content: reply.content });

  const results = [];
  for (const block of reply.content) {
    if (block.type === "text") console.log(block.text);
    if (block.type !== "tool_use") continue;
    const { content, isError } = await fumehood.callTool(block.name, block.input);
    results.push({ type: "tool_result", tool_use_id: block.id, content: content.map(toBlock), is_error: isError });
  }
  if (results.length === 0) break;
  messages.push({ role: "user", content: results });
}

function toBlock(part) {
  if (part.type === "text") return part;
  return { type: "image", source: { type: "base64", media_type: part.mimeType, data: part.data } };
}
