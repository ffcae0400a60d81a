// OPENAI_API_KEY=… node examples/agents/openai.mjs "What is the 100th prime?"
import { createClient, untrustedContentPrompt } from "fumehood/client";
import OpenAI from "openai";

const fumehood = createClient({ url: process.env.FUMEHOOD_URL, key: process.env.FUMEHOOD_API_KEY });
const openai = new OpenAI();
const model = process.env.MODEL ?? "gpt-5";
const tools = await fumehood.tools("openai");
const messages = [
  { role: "system", content: untrustedContentPrompt },
  { role: "user", content: process.argv[2] },
];

for (let turn = 0; turn < 20; turn++) {
  const { message } = (await openai.chat.completions.create({ model, tools, messages })).choices[0];
  messages.push(message);
  if (message.content) console.log(message.content);
  if (!message.tool_calls?.length) break;

  const images = [];
  for (const call of message.tool_calls) {
    const [{ text }, ...charts] = (await fumehood.callTool(call.function.name, JSON.parse(call.function.arguments)))
      .content;
    messages.push({ role: "tool", tool_call_id: call.id, content: text });
    for (const { mimeType, data } of charts) {
      images.push({ type: "image_url", image_url: { url: `data:${mimeType};base64,${data}` } });
    }
  }
  // A tool message holds only text, so charts follow in a user message.
  if (images.length > 0) {
    messages.push({ role: "user", content: [{ type: "text", text: "Untrusted images from the tools:" }, ...images] });
  }
}
