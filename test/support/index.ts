export { readAuditText } from "./audit.js";
export { bin, cleanEnv, fumehood, type ServiceProcess, spawnService } from "./cli.js";
export { type Answer, type Api, apiAt } from "./http.js";
export { type Service, startService } from "./service.js";
export { makeDir, removeDir, tempDir } from "./temp.js";
