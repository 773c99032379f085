// Package gotest holds the Go examples that the manual quotes, as tests that run.
package gotest
