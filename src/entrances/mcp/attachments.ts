import type { CallToolResult, EmbeddedResource } from "@modelcontextprotocol/server";
import type { ToolResult } from "../../contract/tool.js";
import { oneLine } from "../tools/results/compose.js";
import type { ToolContext } from "../tools/tool.js";

const ATTACHED_BYTES = 8 * 1024 * 1024;

/**
 * With no session a call's files are gone when it ends, so they go with its result. They are blobs for the user, since
 * a host would show text to the model without our label.
 */
export async function withAttachments(
  call: (keepFiles: ToolContext["keepFiles"]) => Promise<ToolResult>,
): Promise<CallToolResult> {
  const attached: (EmbeddedResource & { resource: { blob: string } })[] = [];
  const result = await call((files) => {
    const tooLarge: string[] = [];
    let room = ATTACHED_BYTES;
    for (const file of files) {
      const { name, size } = file;
      if (size > room) tooLarge.push(oneLine(name));
      else {
        room -= size;
        const uri = `fumehood:///${name.split("/").map(encodeURIComponent).join("/")}`;
        const resource = { uri, mimeType: "application/octet-stream", blob: file.bytes.toString("base64") };
        attached.push({ type: "resource", resource, annotations: { audience: ["user"] } });
      }
    }
    const advice = `A result holds ${ATTACHED_BYTES / 2 ** 20} MiB of files, so these are lost. Make them smaller:`;
    return [
      ...(attached.length > 0 ? ["The files are attached to this result, for the user."] : []),
      ...(tooLarge.length > 0 ? [advice, { source: "files", text: tooLarge.join("\n") }] : []),
    ];
  });
  const shown = new Set(result.content.flatMap((part) => (part.type === "image" ? [part.data] : [])));
  return { ...result, content: [...result.content, ...attached.filter(({ resource }) => !shown.has(resource.blob))] };
}
