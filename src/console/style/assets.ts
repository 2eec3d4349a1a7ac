import { hash } from "node:crypto";
import { CONTENT } from "./content.ts";
import { CONTROLS } from "./controls.ts";
import { FRAME } from "./frame.ts";
import { OVERVIEW } from "./overview.ts";

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24">
  <rect width="24" height="24" rx="6" fill="#22609c"/>
  <path d="M7 6.5v11M10.3 6.5v11M13.7 6.5v11M17 6.5v11M4.5 15.5l15-7"
    stroke="#fff" stroke-width="1.6" stroke-linecap="round"/>
</svg>`;

/** The name changes with the content, so a browser may keep it for good. */
function asset(extension: string, type: string, text: string) {
  return { path: `/assets/${hash("sha256", text).slice(0, 12)}.${extension}`, type, text };
}

export const ASSETS = {
  stylesheet: asset("css", "text/css; charset=utf-8", FRAME + CONTENT + CONTROLS + OVERVIEW),
  icon: asset("svg", "image/svg+xml", ICON),
};
