// Package native has no code of its own. The packages below it connect a cluster to a machine's files and network, which
// the rest of core never touches. The kubepen command and the test kit share them, and the browser's engine has none of them.
package native
