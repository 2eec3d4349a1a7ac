/** Each role may do all that the ones before it may. */
export const ROLES = ["read", "write", "admin"] as const;

export type Role = (typeof ROLES)[number];

export function permits(held: Role, needed: Role): boolean {
  return ROLES.indexOf(held) >= ROLES.indexOf(needed);
}
