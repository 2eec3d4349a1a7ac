import { XMLParser } from "fast-xml-parser";
import { SaxesParser } from "saxes";
import { refuseFile } from "../platform/text.ts";

const DEPTH_MAX = 64;
const PART_CHARS_MAX = 4 * 1024 * 1024;

/** An element's children, as fast-xml-parser gives them when it keeps their order. */
export type Xml = XmlNode[];
type XmlNode = { [name: string]: Xml | undefined } & {
  "#text"?: string;
  ":@"?: Record<string, string>;
};

/** One element that was asked for, without the parts that were inside it. */
export interface Part {
  name: string;
  parent: string | undefined;
  line: number;
  xml: Xml;
}

/** Element names, without prefix: those to hand over as parts, and those not worth parsing. */
export type Plan = ReadonlyMap<string, "part" | "skip">;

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
  skipped: boolean;
}

function parseCuts(fileName: string, cuts: Cut[]): Part[] {
  try {
    const nodes: Xml = parser.parse(cuts.map((cut) => cut.text).join(""));
    return cuts.map(({ name, parent, line }, index) => {
      return { name, parent, line, xml: nodes[index]?.[name] ?? [] };
    });
  } catch (error) {
    throw refuseFile("malformed_file", `${fileName}, from line ${cuts[0]?.line}`, String(error));
  }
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
    if (outer?.skipped) return;
    const { line, position } = this.#tokenizer;
    const before = this.#take(this.#rest.lastIndexOf("<", position - this.#restAt - 1));
    // The line breaks between a million entries would add up.
    if (outer && before.includes("<")) outer.text += before;
    const parent = this.#path[depth - 2];
    this.#open.push({ name, parent, line, depth, text: "", skipped: treatment === "skip" });
  }

  #leave(): void {
    const cut = this.#open[this.#open.length - 1];
    if (cut?.depth === this.#path.length) {
      this.#open.pop();
      cut.text += this.#take(this.#tokenizer.position - this.#restAt);
      if (!cut.skipped) this.#done.push(cut);
    }
    this.#path.pop();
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

/** The first element at this path. */
export function find(xml: Xml | undefined, ...path: string[]): Xml | undefined {
  let found = xml;
  for (const name of path) found = nodeOf(found, name)?.[name];
  return found;
}

export function findAll(xml: Xml | undefined, name: string): Xml[] {
  const found: Xml[] = [];
  for (const node of xml ?? []) if (node[name]) found.push(node[name]);
  return found;
}

/** The text of the first element at this path, unless it is empty. */
export function textAt(xml: Xml | undefined, ...path: string[]): string | undefined {
  let text = "";
  for (const node of find(xml, ...path) ?? []) text += node["#text"] ?? "";
  return text || undefined;
}

/** An amount as it is written. */
export interface Figure {
  text: string;
  currency: string | undefined;
}

export function figureAt(xml: Xml | undefined, name: string): Figure | undefined {
  const node = nodeOf(xml, name);
  return node && { text: textAt(node[name]) ?? "", currency: node[":@"]?.Ccy?.toUpperCase() };
}

/** The number of the account that this element describes. */
export function accountIn(xml: Xml | undefined): string | undefined {
  const id = find(xml, "Id");
  return (
    textAt(id, "IBAN") ??
    textAt(id, "Othr", "Id") ??
    textAt(id, "BBAN") ??
    textAt(id, "PrtryAcct", "Id") ??
    textAt(xml, "Prxy", "Id")
  );
}

function nodeOf(xml: Xml | undefined, name: string): XmlNode | undefined {
  if (xml) for (const node of xml) if (node[name]) return node;
  return undefined;
}
