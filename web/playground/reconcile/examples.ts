// The controllers that come with the playground.

import { parseBody } from "../formats/text.ts";
import text from "./examples.yaml";

export const examples = parseBody(text) as { first: string } & Record<string, string>;
