// Runs a command in the Pod web with @kubernetes/client-node, in the namespace that is the last argument.
import { PassThrough } from "node:stream";
import * as k8s from "@kubernetes/client-node";

const config = new k8s.KubeConfig();
config.loadFromDefault();
const output = new PassThrough();
output.pipe(process.stdout);
const command = ["sh", "-c", "echo $GREETING; exit 5"];
await new k8s.Exec(config).exec(process.argv.at(-1), "web", "web", command, output, null, null, false, (status) => {
  console.log(status.status, status.details.causes[0].message);
});
