// The guided tours. Each is an entry in cards.ts, and a YAML file of this folder with the rest of its `Tour`.

import { parseBody } from "../formats/text.ts";
import type { patchTypes } from "../request/draft.ts";
import { cards } from "./cards.ts";
import conflict from "./conflict.yaml";
import controller from "./controller.yaml";
import finalizers from "./finalizers.yaml";
import kubectl from "./kubectl.yaml";
import operator from "./operator.yaml";
import patches from "./patches.yaml";
import policy from "./policy.yaml";
import rollout from "./rollout.yaml";
import watch from "./watch.yaml";

export interface Step {
  title: string;
  /** What to read before the request is sent, and after. */
  text: string;
  after: string;
  /** A method and a path, in which `$VERSION` is the resourceVersion of the last answer that `keepsVersion`. */
  request?: string;
  /** In place of a request, a script for the terminal. `expect` is then its exit status. */
  command?: string;
  /** In place of a request, the name of an example in reconcile/examples.yaml to start. `expect` is then 0. */
  controller?: string;
  /** While the reader's controller runs, the request waits until a GET of its path is answered with this text. */
  awaits?: string;
  stopsController?: boolean;
  patch?: keyof typeof patchTypes;
  body?: string;
  /** The part of the body that the reader may write instead. */
  exercise?: string;
  expect: number;
  /** What to do about another code, if starting over is not the only way. */
  otherwise?: string;
  keepsVersion?: boolean;
  stopsWatch?: boolean;
  /** Whether the tour's other objects are deleted after the request. */
  cleansUp?: boolean;
}

export interface Tour {
  id: string;
  title: string;
  summary: string;
  /** The paths of the objects that the tour makes, and deletes at its end. The first is its subject. */
  objects: [string, ...string[]];
  /** Whether the tour needs the simulated workloads, and, unless the terminal takes the room, shows its subject's dependents. */
  workloads?: boolean;
  steps: Step[];
}

const files = { kubectl, operator, patches, conflict, finalizers, watch, rollout, policy, controller };

export const tours = cards.map(
  ({ id, title, summary }) => ({ id, title, summary, ...(parseBody(files[id]) as object) }) as Tour,
);
