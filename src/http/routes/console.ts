import type { RouteGroup } from "../route.js";

export const consoleRoutes: RouteGroup = () => [];
