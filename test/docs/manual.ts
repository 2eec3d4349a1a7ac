import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const root = join(import.meta.dirname, "../..");

const inDocs = readdirSync(join(root, "docs"), { recursive: true }).map((name) =>
  join("docs", name),
);

/** Each page's text, by its path from the root. */
export const pages = new Map(
  ["README.md", "CHANGELOG.md", ...inDocs.filter((path) => path.endsWith(".md"))].map((path) => [
    path,
    readFileSync(join(root, path), "utf8"),
  ]),
);

const FENCED = /^ *```(\w*)\n([^]*?)^ *```$/gm;

export const captures = (text, pattern) => Array.from(text.matchAll(pattern), (match) => match[1]);
export const proseOf = (path) => pages.get(path).replace(FENCED, "");

/** A page's fenced blocks, in order. */
export function blocksOf(path) {
  return Array.from(pages.get(path).matchAll(FENCED), ([, language, text]) => ({ language, text }));
}

export const examplesOf = (path, wanted) =>
  blocksOf(path).flatMap(({ language, text }) => (language === wanted ? [text] : []));

/** What a page sets as code: each line of a block, and each span. */
export function codeOf(path) {
  const spans = captures(proseOf(path), /`([^`]+)`/g).map((span) => span.replace(/\s+/g, " "));
  return [...spans, ...blocksOf(path).flatMap(({ text }) => text.split("\n"))];
}

/** What `find` gives for each page, with the page's path in front. */
export const onEveryPage = (find) =>
  [...pages.keys()].flatMap((path) => find(path).map((fault) => `${path}: ${fault}`));
