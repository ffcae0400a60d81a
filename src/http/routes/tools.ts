import type { RouteGroup } from "../route.js";

export const toolRoutes: RouteGroup = () => [];
