export const sessionSettings = {};
