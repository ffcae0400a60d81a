import { z } from "zod";
import type { ToolDefinition, ToolFormat } from "../../contract/tool.js";
import type { Tool, ToolScope } from "./tool.js";

const formats: { [Format in ToolFormat]: (mcp: ToolDefinition) => ToolDefinition<Format> } = {
  mcp: (mcp) => mcp,
  openai: ({ name, description, inputSchema }) => ({
    type: "function",
    function: { name, description, parameters: inputSchema },
  }),
  anthropic: ({ name, description, inputSchema }) => ({ name, description, input_schema: inputSchema }),
};

/** A tool as one caller sees it, in the form that a model's API takes. */
export function defineAs<Format extends ToolFormat>(
  format: Format,
  tool: Tool,
  scope: ToolScope,
): ToolDefinition<Format> {
  // A run with no session leaves nothing behind.
  const writes = tool.effect === "write" && scope.session !== undefined;
  const fetches = tool.effect === "network" || (tool.profile !== undefined && scope.sources.hosts.length > 0);
  return formats[format]({
    name: tool.name,
    title: tool.title,
    description: tool.describe(scope),
    inputSchema: toJsonSchema(tool.shownSchema?.(scope) ?? tool.schema),
    annotations: { readOnlyHint: !writes, openWorldHint: fetches },
  });
}

/** Without the keywords that cost a model tokens and tell it nothing. */
function toJsonSchema(schema: z.ZodObject): ToolDefinition["inputSchema"] {
  const { $schema: _, ...json } = z.toJSONSchema(schema, {
    io: "input",
    override: ({ jsonSchema }) => {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (typeof jsonSchema.additionalProperties === "object") delete jsonSchema.additionalProperties;
      delete jsonSchema.pattern;
    },
  });
  return { ...json, type: "object" };
}
