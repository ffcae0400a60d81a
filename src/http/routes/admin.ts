import type { RouteGroup } from "../route.js";

export const adminRoutes: RouteGroup = () => [];
