package podspec

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepen/kubepen/core/internal/identity"
	"github.com/kubepen/kubepen/core/internal/shell"
)

// Authorize comes before a process that might read its token. It may write, so its caller must hold the writer's turn
// already, or else no lock that a writer takes.
func (v *Volumes) Authorize(ctx context.Context) {
	// A cluster whose storage is full can still run a process, whose token then verifies nowhere.
	if secret, err := identity.EnsureKey(ctx); err == nil {
		v.secret.Store(secret)
	}
}

// fillToken makes a file hold the latest token. The kubelet asks for another after 80% of its lifetime, or a day.
func (c *Container) fillToken(projection *corev1.ServiceAccountTokenProjection, file *shell.File) {
	mount := identity.Mount{Pod: c.pod, Account: c.account, Node: c.node.UID, ServiceAccountTokenProjection: projection}
	period := min(time.Duration(mount.Seconds(c.context()))*time.Second/5*4, 24*time.Hour)
	var mu sync.Mutex
	var signedFor time.Time
	var token []byte
	file.Load = func(now time.Time) []byte {
		mu.Lock()
		defer mu.Unlock()
		if issued := c.started.Add(max(now.Sub(c.started), 0).Truncate(period)); token == nil || !issued.Equal(signedFor) {
			secret, _ := c.volumes.secret.Load().(string)
			text, _ := mount.Sign(c.context(), secret, issued) // Only a key that the host gave can fail to sign, and the file is then empty.
			token, signedFor = []byte(text), issued
		}
		return token
	}
}
