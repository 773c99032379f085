// What the first page says of the guided tours. Their steps are loaded when one is opened.

export const cards = [
  {
    id: "kubectl",
    title: "What kubectl sends",
    summary: "Run the real kubectl and Helm, and read the requests behind each command.",
    length: 11,
  },
  {
    id: "operator",
    title: "ClusterVersionOperator",
    summary: "How a custom resource is pruned, defaulted and held to its CEL rules.",
    length: 6,
  },
  {
    id: "patches",
    title: "The four patch types",
    summary: "One list of containers, changed in four ways with four different results.",
    length: 6,
  },
  {
    id: "conflict",
    title: "An apply conflict",
    summary: "Two managers want the same field. See who owns it, and how that is settled.",
    length: 6,
  },
  { id: "finalizers", title: "Finalizers", summary: "Why a deleted object can stay, and what lets it go.", length: 5 },
  {
    id: "watch",
    title: "Watch and resume",
    summary: "List, watch from that version, lose the connection, and miss nothing.",
    length: 6,
  },
  {
    id: "rollout",
    title: "A rolling update",
    summary: "Watch a Deployment replace its Pods one by one, and then roll back.",
    length: 4,
  },
  {
    id: "policy",
    title: "An admission policy",
    summary: "Write a rule in CEL, and see the server refuse, warn and mutate.",
    length: 9,
  },
  {
    id: "controller",
    title: "Write a controller",
    summary: "Define a kind, give it a reconcile function, and clean up with a finalizer.",
    length: 10,
  },
] as const;

/** Where the reader's progress in a tour is stored. */
export const progressKey = (id: string) => `kubepen-tour-v1-${id}`;
