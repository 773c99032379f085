package build

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"
)

// trialScript checks a default too, so that the answer is known to have passed through the API's own code.
const trialScript = `
import { createCluster } from "./kubepen.mjs";
const cluster = await createCluster();
const body = JSON.stringify({ metadata: { name: "web" }, spec: { containers: [{ name: "web", image: "nginx" }] } });
const init = { method: "POST", headers: { "content-type": "application/json" }, body };
const response = await cluster.fetch("/api/v1/namespaces/default/pods", init);
const answer = await response.text();
if (response.status !== 201 || !answer.includes("ClusterFirst")) throw new Error("It answered " + answer);
const { stdout, stderr } = await cluster.run("kubectl get pods -o name");
if (stdout !== "pod/web\n") throw new Error("kubectl printed " + stdout + stderr);
`

// trialLimit ends the wait for an engine that hangs. A sound one takes seconds.
const trialLimit = 5 * time.Minute

// tryEngine creates a Pod in Node, and reads it with kubectl, with the very files that the site ships.
func (f Files) tryEngine(ctx context.Context) error {
	folder, err := os.MkdirTemp("", "kubepen-trial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	files := maps.Clone(f)
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return !strings.HasPrefix(name, "assets/") })
	files["kubepen.mjs"], files["trial.mjs"] = f["kubepen.js"], []byte(trialScript)
	if err := files.Write(folder); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	if _, err := Run(ctx, folder, nil, "node", "--liftoff-only", "trial.mjs"); err != nil {
		return fmt.Errorf("the finished engine and terminal could not create and read a Pod: %w", err)
	}
	return nil
}
