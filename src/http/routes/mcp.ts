import type { RouteGroup } from "../route.js";

export const mcpRoutes: RouteGroup = () => [];
