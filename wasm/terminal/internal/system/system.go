// Package system is what a process and the shell's instance agree on, beyond WASI's files.
package system

// Home is the user's folder.
const Home = "/home/user"

// ClusterHost is the cluster's name in the kubeconfig.
const ClusterHost = "kubernetes.default.svc"

// The devices that a process opens.
const (
	// CallDevice holds its Call, as JSON.
	CallDevice = "/dev/call"
	// HTTPDevice and HTTPSDevice are connections that carry plain HTTP/1.1, for URLs of that scheme.
	HTTPDevice, HTTPSDevice = "/dev/http", "/dev/https"
	// AcceptDevice is a connection to the port that the process listens on. Its first byte says that a client has come.
	AcceptDevice = "/dev/accept"
	// QuestionDevice takes one Question, and gives Answers, as JSON.
	QuestionDevice = "/dev/question"
)

// Call is what a process is to do.
type Call struct {
	Args, Env []string
	Folder    string
	// IsTerminal says it of each standard stream.
	IsTerminal    [3]bool
	Columns, Rows int
}

// Question has one of its fields.
type Question struct {
	// Start runs a program with the process's streams. The Answer has its Status.
	Start []string `json:",omitempty"`
	// Reach asks whether a URL can be fetched. The Answer has an Error if it cannot.
	Reach string `json:",omitempty"`
	// Listen takes a port of localhost, or any for 0. The Answer has the Port.
	Listen *int `json:",omitempty"`
	// Lacks names what the process was asked for and cannot do without a network.
	Lacks string `json:",omitempty"`
	// Raw sets the terminal's mode.
	Raw *bool `json:",omitempty"`
	// Interrupt is answered at Ctrl-C. A process that has asked is given a moment to end by itself.
	Interrupt bool `json:",omitempty"`
	// Resize is answered with the terminal's Columns and Rows when they next change.
	Resize bool `json:",omitempty"`
}

// Answer answers a Question.
type Answer struct {
	Status, Port  int
	Error         string
	Columns, Rows int
}
