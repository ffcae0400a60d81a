import type { RouteGroup } from "../route.js";

export const difyRoutes: RouteGroup = () => [];
