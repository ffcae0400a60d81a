import type { RouteGroup } from "../route.js";

export const sandboxFusionRoutes: RouteGroup = () => [];
