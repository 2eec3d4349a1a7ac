/** Where the embedded database, the default anchor key and the default anchor store are kept. */
export function dataFolder(env: NodeJS.ProcessEnv): string {
  return env.TALLYHOOK_DATA || ".tallyhook";
}
