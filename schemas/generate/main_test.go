package main

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheStructureIsCurrent(t *testing.T) {
	want, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile("../structure.tsv")
	if err != nil {
		t.Fatal(err)
	}
	if difference := cmp.Diff(string(want), string(got)); difference != "" {
		t.Errorf("run `make generate`:\n%s", difference)
	}
}
