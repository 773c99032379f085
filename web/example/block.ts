// Reads the text of a code block. `kubepen check` has the same reader in Go, and testdata/readings.yaml holds
// the two to one reading. commands.ts reads the blocks that are for the shell.

/** These make an example of any block that a selector chose. The others count only on a page with commands. */
export const exampleOptions = ["expect", "show", "setup", "cluster", "controllers", "name", "skip"] as const;
/** What an author can say about an example: as attributes, or as `# @name value` lines at the top of the block. */
export const optionNames = [...exampleOptions, "exit", "file", "mirror", "check", "solution"] as const;
export type Attributes = Partial<Record<(typeof optionNames)[number], string>>;

export interface Request {
  method: string;
  /** The path and query, without any origin that the block named. */
  target: string;
  /** By lower-case name. */
  headers: Record<string, string>;
}

/** What the shell runs as one job: a whole block, or what follows one prompt. */
export interface Command {
  /** Counted from 1 in the block. */
  line: number;
  script: string;
  /** What a block with prompts shows under the command. */
  output?: string;
}

export interface Block {
  /** Absent when the block holds manifests, commands or a file. */
  request?: Request;
  body: string;
  /** The name under which the body is written. */
  file?: string;
  /** Absent unless the block is for the shell. */
  commands?: Command[];
  /** Each command has a prompt. */
  prompts?: boolean;
  /** The status that the last command is meant to have. */
  exit?: string;
  /** Words of the form PREFIX=FOLDER. */
  mirror: string[];
  /** These two mark the blocks of an exercise. */
  check?: boolean;
  solution?: boolean;
  /** What a reader sees in place of a check. */
  task?: string;
  /** The status that the example is meant to get, or 0 for any success. */
  expect: number;
  show: string[];
  setup: string[];
  cluster: string;
  controllers: string;
  name: string;
  skip: boolean;
  /** Why the block cannot be sent, or "". */
  error: string;
}

const comment = /^[ \t]*(?:#|\/\/)/;
const marker = /^(?:---(?:[ \t]+#.*|[ \t]*)|%YAML .*)$/;
const option = /^[ \t]*(?:#|\/\/)[ \t]*@([\w-]+)[ \t=:]*(.*)/;
const requestLine = /^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)[ \t]+(.*?)(?:[ \t]+HTTP\/[\d.]+)?[ \t]*$/;
const origin = /^(?:https?:\/\/[^/]*|\{\{[\w-]+\}\})/;
const apiPath = /^\/(?:api\/v1|api\/?(?:\?|$)|(?:apis|openapi|version|healthz|livez|readyz|_kubepen)(?:[/?]|$))/;
export const isBlank = (line: string) => /^[ \t]*$/.test(line);
const isOptionName = (name: string): name is keyof Attributes => optionNames.some((known) => known === name);
const words = (text: string) => text.split(/[ \t\n,]+/).filter(Boolean);

/** Removes the blank lines around a block and the indentation that all of its lines share. */
export function tidy(text: string): string {
  const lines = text.replaceAll("\u00a0", " ").split(/\r\n?|\n/);
  const filled = lines.filter((line) => !isBlank(line));
  const indent = filled.reduce((least, line) => Math.min(least, line.search(/[^ \t]/)), Infinity);
  return lines
    .slice(
      lines.findIndex((line) => !isBlank(line)),
      lines.findLastIndex((line) => !isBlank(line)) + 1,
    )
    .map((line) => line.slice(indent))
    .join("\n");
}

/** Splits a block into the comments at its top and the rest. */
export function split(text: string): [string[], string[]] {
  const lines = text.split("\n");
  const end = lines.findIndex((line) => !(isBlank(line) || comment.test(line) || marker.test(line)));
  return end < 0 ? [lines, []] : [lines.slice(0, end), lines.slice(end)];
}

/** Whether a comment at the top of a block names one of these options. */
export function hasOption(text: string, names: readonly string[]): boolean {
  return split(text)[0].some((line) => names.includes(option.exec(line)?.[1] ?? ""));
}

/** Whether a block that only a selector chose is meant for a cluster, and is not some other code. */
export const looksLikeExample = (text: string) => hasOption(text, exampleOptions) || isForCluster(text);

/** Whether a block holds a request for a Kubernetes path, or whole manifests. */
export function isForCluster(text: string): boolean {
  const [, [first = ""]] = split(text);
  const target = requestLine.exec(first)?.[2];
  if (target !== undefined) return apiPath.test(target.replace(origin, ""));
  const isFlow = /^[ \t]*(?:\{(?![{%])|\[[ \t]*(?:\{|$))/.test(first);
  // A key of a flow map may stand anywhere, and that of a block map only at the start of a line.
  const has = (key: string) => new RegExp(`${isFlow ? "[\\s{,]" : "(?:^|\\n)"}["']?${key}["']?[ \\t]*:`).test(text);
  return (isFlow || /^["']?[\w-]+["']?[ \t]*:/.test(first)) && has("apiVersion") && has("kind");
}

/** The cluster of the steps of a tutorial that name none. */
export const pageCluster = "page";

export function fail(block: Block, why: string): void {
  block.error ||= why;
}

function setOption(block: Block, name: keyof Attributes, value: string): void {
  if (name === "skip" || name === "check" || name === "solution") block[name] = true;
  else if (name === "show") block.show = words(value);
  else if (name === "setup" || name === "mirror") block[name].push(...words(value));
  else if (name !== "expect") block[name] = value;
  else if (/^[1-5]\d\d(?: |$)/.test(value)) block.expect = Number(value.slice(0, 3));
  else fail(block, `expect is "${value}", but must be a status code such as 201`);

  if (name === "check") block.task = value;
  if (name === "file" && !value) fail(block, "file needs a name, such as pod.yaml");
  if (name === "exit" && !/^(?:1?\d?\d|2[0-4]\d|25[0-5])$/.test(value)) {
    fail(block, `exit is "${value}", but must be a status from 0 to 255`);
  }
  const odd = name === "mirror" && words(value).find((word) => !/^https?:\/\/[^=]+=./.test(word));
  if (odd) fail(block, `mirror is "${odd}", but must be like https://project.example/examples/=/examples/`);
}

/** Later attributes override earlier ones and the comments at the top override both, but setups and mirrors add up. */
export function readOptions(top: string[], attributes: Attributes[]): Block {
  const block: Block = {
    body: "",
    expect: 0,
    show: [],
    setup: [],
    mirror: [],
    cluster: "",
    controllers: "",
    name: "",
    skip: false,
    error: "",
  };
  const comments = top.map((line) => option.exec(line)?.slice(1) ?? []);
  for (const [name, value = ""] of [...attributes.flatMap(Object.entries), ...comments]) {
    if (name === undefined) continue;
    if (isOptionName(name)) setOption(block, name, String(value).trim());
    else fail(block, `@${name} is not an option: use ${optionNames.join(", ")}`);
  }
  if (!/^(?:none|lifecycle|all|cloud|)$/.test(block.controllers)) {
    fail(block, `controllers is "${block.controllers}", but must be none, lifecycle, all or cloud`);
  }
  return block;
}

/** Reads a tidy block that is a request, manifests or a file. */
export function readBlock(text: string, ...attributes: Attributes[]): Block {
  const [top, rest] = split(text);
  const block = readOptions(top, attributes);
  for (const name of ["exit", "check", "solution"] as const) {
    if (block[name]) fail(block, `${name} is only for a block of commands`);
  }
  if (block.file) {
    block.cluster ||= pageCluster;
    block.body = `${[...top.filter((line) => !option.test(line)), ...rest].join("\n")}\n`;
    return block;
  }

  const [, method, target] = requestLine.exec(rest[0] ?? "") ?? [];
  if (method && target !== undefined) {
    readRequest(block, { method, target: target.replace(origin, ""), headers: {} }, rest.slice(1));
  } else if (rest.length) {
    // The comments become empty lines, so that JSON stays JSON and the cluster's line numbers stay right.
    block.body = `${[...top.map(() => ""), ...rest].join("\n")}\n`;
  } else fail(block, "the block holds no request and no manifests");
  return block;
}

function readRequest(block: Block, request: Request, lines: string[]): void {
  const blank = lines.findIndex(isBlank);
  const [head, body] = blank < 0 ? [lines, []] : [lines.slice(0, blank), lines.slice(blank + 1)];
  const headers = new Map<string, string>();
  for (const line of head.filter((line) => !comment.test(line))) {
    const [, name, value] = /^([\w-]+):[ \t]*([ -~\x80-\uffff]*?)[ \t]*$/.exec(line) ?? [];
    if (!headers.size && /^[ \t]*[?&]/.test(line)) request.target += line.trim();
    else if (name && value !== undefined) {
      const key = name.toLowerCase();
      headers.set(key, headers.has(key) ? `${headers.get(key)}, ${value}` : value);
    } else fail(block, `"${line}" is not a header: an empty line must come before the body`);
  }
  request.headers = Object.fromEntries(headers);
  block.request = request;
  const content = body.join("\n").replace(/^(?:[ \t]*\n)+/, "");
  block.body = content && `${content}\n`;

  if (!/^\/(?!\/)/.test(request.target)) fail(block, `"${request.target}" is not a path such as /api/v1/pods`);
  if (lines.some((line, index) => line.startsWith("###") && lines.slice(index).some((l) => requestLine.test(l)))) {
    fail(block, "a block holds one request: give each its own block");
  }
  if (content && /^(?:GET|HEAD)$/.test(request.method)) fail(block, `a ${request.method} request has no body`);
}

export interface Recorded {
  status: string;
  warnings: string[];
  body: string;
}

export const recordedMark = /^# Recorded answer v(\d+): (\d{3}.*)/;

/** Reads the block that `kubepen check --update` wrote, unless it is of a format that this release does not know. */
export function readRecorded(text: string): Recorded | undefined {
  const [first = "", ...lines] = text.split("\n");
  const [, version, status] = recordedMark.exec(first) ?? [];
  if (version !== "1" || !status) return undefined;
  const warnings: string[] = [];
  while (lines[0]?.startsWith("# Warning: ")) warnings.push(lines.shift()?.slice(11) ?? "");
  return { status, warnings, body: lines.join("\n") };
}
