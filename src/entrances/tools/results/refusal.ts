import type { z } from "zod";
import type { Refusal } from "../../../contract/errors.js";
import { inputOf, isOptional } from "../../../contract/schema-walk.js";
import type { ToolResult } from "../../../contract/tool.js";
import { compose } from "./compose.js";

/** A refusal as a tool error. Given the tool's schema, one about the arguments also lists them. */
export function presentRefusal({ code, message, field }: Refusal, schema?: z.ZodObject): ToolResult {
  const parts = [`Status: ${code}. ${message}`];
  if (schema && code === "invalid_request" && field !== undefined) {
    const names = Object.keys(schema.shape).map((name) =>
      isOptional(inputOf(schema), name) ? `${name} (optional)` : name,
    );
    parts.push(`Correct the arguments and call again. They are: ${names.join(", ")}.`);
  }
  return {
    content: [{ type: "text", text: compose(parts, "") }],
    isError: true,
    _meta: { "fumehood/refusal": { code, message } },
  };
}
