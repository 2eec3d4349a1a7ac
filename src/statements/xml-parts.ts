import assert from "node:assert/strict";
import { XMLParser } from "fast-xml-parser";
import { SaxesParser } from "saxes";
import { refuseFile } from "../platform/text.ts";
import type { Xml } from "./xml.ts";

const DEPTH_MAX = 64;
const RECURRING_MAX = 32;
const PART_CHARS_MAX = 4 * 1024 * 1024;

/** An element or a text, as fast-xml-parser gives it when it keeps the order. */
type ParsedNode = { [name: string]: ParsedNode[] } & { "#text"?: string; ":@"?: { Ccy?: string } };

/** One element that was asked for, without the parts that were inside it. */
export interface Part {
  name: string;
  parent: string | undefined;
  line: number;
  xml: Xml;
}

/**
 * What to do with elements, by name without prefix: hand them over as parts, skip them as not worth
 * parsing, or parse them once because they recur with the same text in part after part.
 */
export type Plan = ReadonlyMap<string, "part" | "skip" | "recurs">;

// Keeping the order spares the parser a second pass over its tree, which is half of its time.
const parser = new XMLParser({
  preserveOrder: true,
  jPath: false,
  ignoreAttributes: false,
  attributeNamePrefix: "",
  removeNSPrefix: true,
  parseTagValue: false,
  // For `&#252;`. The cutter has already refused any entity that XML does not define.
  htmlEntities: true,
});

/**
 * The parts of a document in the order in which they close. fast-xml-parser neither streams nor
 * notices damage, so a strict tokenizer checks the text and cuts it up first.
 */
export async function* readParts(
  fileName: string,
  texts: AsyncIterable<string>,
  plan: Plan,
): AsyncGenerator<Part[]> {
  const cutter = new Cutter(fileName, plan);
  for await (const text of texts) {
    const cuts = cutter.write(text);
    if (cuts.length > 0) yield parseCuts(fileName, cuts);
  }
  cutter.end();
}

interface Cut extends Omit<Part, "xml"> {
  text: string;
  depth: number;
  treatment: "part" | "skip" | "recurs";
  /** The texts of its recurring children. */
  recurring: string[];
}

function parseCuts(fileName: string, cuts: Cut[]): Part[] {
  const indexes = new Map<string, number>();
  const recurring = cuts.map((cut) =>
    cut.recurring.map((text) => {
      let index = indexes.get(text);
      if (index === undefined) indexes.set(text, (index = cuts.length + indexes.size));
      return index;
    }),
  );
  let nodes: ParsedNode[];
  try {
    nodes = parser.parse([...cuts.map((cut) => cut.text), ...indexes.keys()].join(""));
  } catch (error) {
    throw refuseFile("malformed_file", `${fileName}, from line ${cuts[0]?.line}`, String(error));
  }
  const elements = elementOf("", nodes, undefined).children;
  return cuts.map(({ name, parent, line }, at) => {
    const xml = elements[at];
    assert(xml?.name === name);
    for (const index of recurring[at] ?? []) xml.children.push(elements[index] as Xml);
    return { name, parent, line, xml };
  });
}

function elementOf(name: string, nodes: ParsedNode[], currency: string | undefined): Xml {
  const element: Xml = { name, text: "", currency, children: [] };
  for (const node of nodes) {
    for (const key in node) {
      const value = node[key];
      if (typeof value === "string") element.text += value;
      else if (Array.isArray(value)) element.children.push(elementOf(key, value, node[":@"]?.Ccy));
    }
  }
  return element;
}

class Cutter {
  readonly #fileName: string;
  readonly #plan: Plan;
  readonly #tokenizer = new SaxesParser();
  readonly #path: string[] = [];
  readonly #open: Cut[] = [];
  readonly #done: Cut[] = [];
  /** The text that no part has taken yet, and its position in the document. */
  #rest = "";
  #restAt = 0;

  constructor(fileName: string, plan: Plan) {
    this.#fileName = fileName;
    this.#plan = plan;
    this.#tokenizer.on("opentag", ({ name }) => this.#enter(name.slice(name.indexOf(":") + 1)));
    this.#tokenizer.on("closetag", () => this.#leave());
    this.#tokenizer.on("doctype", () => this.#refuse("doctype", "a DOCTYPE is not allowed"));
    this.#tokenizer.on("error", ({ message }) => {
      const cause = message.replace(/^\d+:\d+: |\.$/g, "");
      this.#refuse("malformed_file", `the XML is not well formed (${cause})`);
    });
  }

  write(text: string): Cut[] {
    // A blank line before the declaration is not XML, but is harmless and common.
    const wanted = this.#restAt === 0 && this.#rest === "" ? text.trimStart() : text;
    this.#rest += wanted;
    this.#tokenizer.write(wanted);
    if (this.#rest.length + (this.#open.at(-1)?.text.length ?? 0) > PART_CHARS_MAX) {
      this.#refuse("file_too_large", `an element is longer than ${PART_CHARS_MAX} characters`);
    }
    return this.#done.splice(0);
  }

  end(): void {
    const inside = this.#path.at(-1);
    if (inside) this.#refuse("truncated_file", `the file is cut short inside <${inside}>`);
    this.#tokenizer.close();
  }

  #enter(name: string): void {
    const depth = this.#path.push(name);
    if (depth > DEPTH_MAX) this.#refuse("malformed_file", `elements nest deeper than ${DEPTH_MAX}`);
    const treatment = this.#plan.get(name);
    if (treatment === undefined) return;
    const outer = this.#open.at(-1);
    if (outer && outer.treatment !== "part") return;
    if (treatment === "recurs" && outer?.depth !== depth - 1) return;
    const { line, position } = this.#tokenizer;
    const before = this.#take(this.#rest.lastIndexOf("<", position - this.#restAt - 1));
    // The line breaks between a million entries would add up.
    if (outer && before.includes("<")) outer.text += before;
    const parent = this.#path[depth - 2];
    this.#open.push({ name, parent, line, depth, text: "", treatment, recurring: [] });
  }

  #leave(): void {
    const cut = this.#open[this.#open.length - 1];
    if (cut?.depth === this.#path.length) {
      this.#open.pop();
      cut.text += this.#take(this.#tokenizer.position - this.#restAt);
      if (cut.treatment === "part") this.#done.push(cut);
      else if (cut.treatment === "recurs") this.#keepRecurring(cut.text);
    }
    this.#path.pop();
  }

  #keepRecurring(text: string): void {
    if ((this.#open.at(-1)?.recurring.push(text) ?? 0) > RECURRING_MAX) {
      this.#refuse("malformed_file", "an element has too many dates, codes or directions");
    }
  }

  #take(length: number): string {
    const taken = this.#rest.slice(0, length);
    this.#rest = this.#rest.slice(length);
    this.#restAt += length;
    return taken;
  }

  #refuse(code: string, cause: string): never {
    const { line, column } = this.#tokenizer;
    throw refuseFile(code, `${this.#fileName}, line ${line}, column ${column}`, cause);
  }
}
