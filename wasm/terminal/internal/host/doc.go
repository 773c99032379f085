// Package host is the line between the terminal's program and what runs it: a Worker, or kubepen check.
package host
