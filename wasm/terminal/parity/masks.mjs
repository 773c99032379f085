// All that may differ between the terminal and the real programs, and why.

/** Each has the scripts that it is for, and the text that it hides on both sides. */
const masks = [
  // Bash names the line when it is not interactive.
  [/./, /(?<=^bash: )line \d+: /gm],
  // The programs are built for different systems.
  [/kubectl version/, /(?<="?platform"?: "?)\w+\/\w+/g],
  // kubectl diff and kubectl edit write files with random names, and diff gives their times.
  [/kubectl diff/, /(?<=\/tmp\/(LIVE|MERGED)-)\d+|\t\d{4}-.*$/gm],
  // Helm takes a release's times from the machine's clock.
  [/helm /, /\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}/g],
];

/** Gives a result without what is masked. The real programs' home and cluster get the terminal's names. */
export function masked({ stdout, stderr, exitCode }, script, { home, address }) {
  const clean = (text) => {
    if (home) text = text.replaceAll(home, "/home/user").replaceAll(address, "kubernetes.default.svc");
    return masks.reduce((rest, [scripts, hidden]) => (scripts.test(script) ? rest.replace(hidden, "") : rest), text);
  };
  return { stdout: clean(stdout), stderr: clean(stderr), exitCode };
}
