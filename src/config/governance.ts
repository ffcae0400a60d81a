export const governanceSettings = {};
