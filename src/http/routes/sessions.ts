import type { RouteGroup } from "../route.js";

export const sessionRoutes: RouteGroup = () => [];
