import type { RouteGroup } from "../route.js";

export const metricsRoutes: RouteGroup = () => [];
