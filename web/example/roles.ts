// Decides which code blocks of a tutorial are commands, files and output.
import { type Attributes, exampleOptions, hasOption, isForCluster, optionNames, recordedMark, split } from "./block.ts";
import { readCommands } from "./commands.ts";

/** A code block, with what its page says around it. */
export interface Code {
  /** It is tidy. */
  text: string;
  /** In lower case. */
  language: string;
  title: string;
  /** Those of the element whose first block this is. */
  attributes?: Attributes;
  /** The prose since the block before, with single spaces. */
  lead: string;
  /** A heading stands between the block before and this one. */
  underHeading: boolean;
}

export interface Part {
  /** Output is that of the block before. A block with no role may still be a request or manifests. */
  role?: "commands" | "file" | "output";
  /** The name that the page gives a file. */
  file?: string;
}

const shellLanguage = /^(?:sh|bash|zsh|shell|shellscript|console|(?:sh|shell)-?session)$/;
const plainLanguage = /^(?:|text|txt|plain|plaintext|none|output|fallback)$/;
const clusterTool = /(?:^|[|;&(`]|^\$ |\b(?:do|then) )[ \t]*(?:kubectl|helm) /m;
const savedAs =
  /\b(?:file (?:named|called)|[Cc]reate (?:the|an?)|[Ss]ave\b[^.:]{0,60} (?:as|to|in|into)(?: the file)?) ([\w./-]*\.[A-Za-z]\w*)(?:[ ,][^.]{0,80})?[.:]?$/;
const appliedFile = /\bkubectl .*(?:-f|--filename)[ =]([\w./-]+\.(?:ya?ml|json))(?:\s|$)/;
const outputHint = /\b(?:output|result|respon[sd]|print|return|display|show|see\b|similar|reveal|error)/i;
const outputWords =
  /\bin the output\b|\b(?:output|response|result)s?(?::$|(?: (?:from|of) [^.]{1,40})? (?:is|are|will|should|would|looks?|shows?|contains?|includes?|indicates?|reveals?|resembles?|displays?|similar|like)\b)/i;

/** The name that a block's title gives it, or else the sentence before it. */
function fileName(code: Code): string | undefined {
  if (/^[\w./-]*\.[A-Za-z]\w*$/.test(code.title)) return code.title;
  // Commands that follow such a sentence are what makes the file.
  return shellLanguage.test(code.language) || startsWithCommand(code) ? undefined : savedAs.exec(code.lead)?.[1];
}

const has = ({ text, attributes = {} }: Code, ...names: string[]) =>
  hasOption(text, names) || names.some((name) => name in attributes);
const isFile = (code: Code) => has(code, "file") || !!fileName(code);
const isMarked = (code: Code) => has(code, "exit", "mirror", "check", "solution");
const startsWithCommand = (code: Code) =>
  /^(?:\$|kubectl|helm|echo|cat|curl|mkdir|cd) /.test(split(code.text)[1][0] ?? "");

function isCommands(code: Code): boolean {
  const { text, language } = code;
  if (isFile(code) || recordedMark.test(text) || isForCluster(text)) return false;
  return shellLanguage.test(language) || (plainLanguage.test(language) && (startsWithCommand(code) || isMarked(code)));
}

function isOutputOf(code: Code, before: Code): boolean {
  const { text, language, lead } = code;
  if (code.underHeading || code.attributes || isFile(code) || has(code, ...optionNames)) return false;
  if (recordedMark.test(text) || startsWithCommand(code)) return false;
  if (shellLanguage.test(language) && clusterTool.test(text)) return false;
  const { check, commands } = readCommands(before.text, before.attributes ?? {});
  if (check || commands?.some(({ output }) => output)) return false;
  return outputWords.test(lead) || (plainLanguage.test(language) && (!lead || outputHint.test(lead)));
}

/** The name by which the commands in the next block apply this one's manifests. */
function appliedAs({ text, attributes }: Code, next?: Code): string | undefined {
  if (!next || next.underHeading || attributes || hasOption(text, exampleOptions)) return undefined;
  return isForCluster(text) && isCommands(next) ? appliedFile.exec(next.text)?.[1] : undefined;
}

/** The role of each block of a page. Without `shell`, only the commands that their author marked have one. */
export function rolesOf(blocks: Code[], shell: boolean): Part[] {
  // Manifests that have an answer are applied, whatever their name.
  const page = blocks.map((code, index) =>
    recordedMark.test(blocks[index + 1]?.text ?? "") ? { ...code, title: "", lead: "" } : code,
  );
  const isStep = (code: Code, all: boolean) => (all || code.attributes || isMarked(code)) && isCommands(code);
  if (!page.some((code) => !has(code, "skip") && isStep(code, shell && clusterTool.test(code.text)))) return [];
  let part: Part = {};
  return page.map((code, index) => {
    const applied = shell && appliedAs(code, page[index + 1]);
    if (part.role === "commands" && isOutputOf(code, page[index - 1] as Code)) part = { role: "output" };
    else if (isFile(code)) part = { role: "file", file: fileName(code) };
    else if (applied) part = { role: "file", file: applied };
    else part = isStep(code, shell) ? { role: "commands" } : {};
    return part;
  });
}
