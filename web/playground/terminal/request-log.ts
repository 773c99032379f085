// The requests that the latest commands have made.

import type { CommandRequest } from "../../hosts/terminal/types.ts";
import { pathnameOf } from "../request/draft.ts";
import { quote } from "../request/snippets.ts";
import { Store } from "../state/store.ts";

const mostCommands = 50;
const mostRequests = 1000;
const mostOfOneCommand = 200;
const mostBytes = 8 << 20;

export interface Logged {
  request: CommandRequest;
  /** The command, as a shell would read it. */
  command: string;
  /** Undefined until the answer comes, and 0 if none came. */
  code?: number;
}

interface Command {
  job: object;
  text: string;
  /** How a client learns which kinds there are and what their fields are, before it does what it was asked to. */
  discovery: Logged[];
  requests: Logged[];
  /** How many were not kept. */
  leftOut: number;
  bytes: number;
}

const isDiscovery = ({ method, path }: CommandRequest) =>
  method === "GET" && /^\/(version|openapi\/.*|api(\/\w+)?|apis(\/[^/]+){0,2})\/?$/.test(pathnameOf(path));

export class RequestLog extends Store {
  /** Oldest first. Each program of a script is a command of its own. */
  commands: Command[] = [];

  add(request: CommandRequest, job: object): void {
    const text = request.command.map(quote).join(" ").slice(0, 2000);
    let command = this.commands.findLast((each) => each.job === job && each.text === text);
    if (!command) {
      command = { job, text, discovery: [], requests: [], leftOut: 0, bytes: 0 };
      this.commands = [...this.commands, command].slice(-mostCommands);
    }
    const list = isDiscovery(request) ? command.discovery : command.requests;
    const bytes = request.body.length;
    if (list.length >= mostOfOneCommand || command.bytes + bytes > mostBytes) {
      command.leftOut++;
    } else {
      const logged: Logged = { request, command: text };
      list.push(logged);
      command.bytes += bytes;
      while (this.#holdsTooMuch()) this.commands.shift();
      request.status.then((code) => {
        logged.code = code;
        this.changedSoon();
      });
    }
    this.changedSoon();
  }

  #holdsTooMuch(): boolean {
    const total = (size: (command: Command) => number) => this.commands.reduce((sum, each) => sum + size(each), 0);
    const requests = total(({ discovery, requests }) => discovery.length + requests.length);
    return requests > mostRequests || total(({ bytes }) => bytes) > mostBytes;
  }

  clear(): void {
    this.commands = [];
    this.changed();
  }
}
