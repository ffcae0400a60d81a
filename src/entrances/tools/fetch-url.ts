import { z } from "zod";
import { count } from "../../contract/text.js";
import { asBuffer, isBinary } from "./files/workspace.js";
import { imagePart } from "./results/images.js";
import { defineTool, reply } from "./tool.js";

const asInput = 'To use all of it, give a program the input {"name": "...", "url": "..."}.';

export const fetchUrl = defineTool({
  name: "fetch_url",
  title: "Fetch a URL",
  effect: "network",
  schema: z.strictObject({ url: z.string().min(1).describe("An http or https URL.") }),
  describe: ({ sources }) =>
    `Fetch a URL with GET, and return its text or image. Only these hosts are allowed: ${sources.hosts.join(", ")}.`,
  async run({ url }, { engine, session, call }) {
    const fetched = await engine.tools.fetch(url, session, call);
    const bytes = asBuffer(fetched.bytes);
    const size = count(bytes.length, "byte");
    const image = imagePart(bytes);
    if (image) return reply([`Fetched an image of ${size}, shown below.`], { image });
    if (isBinary(bytes)) {
      return reply([
        `Fetched ${size} that are not text. ${asInput}`,
        { source: "media_type", text: fetched.mediaType },
      ]);
    }
    return reply([`Fetched ${size}.`, { source: "url", text: bytes.toString() }], { rest: asInput });
  },
});
