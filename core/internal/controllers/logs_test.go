package controllers_test

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestALogsOptionsChooseItsLines(t *testing.T) {
	c := startAll(t)
	c.script("p", "Never", "for word in one two three; do echo $word; sleep 10; done; sleep 1d", "")
	c.advance("25s")
	c.write(http.MethodPost, "/_kubepen/logs", `{pod: p, lines: ["four\nfive"]}`)
	for query, want := range map[string]string{
		"tailLines=3":                     "three\nfour\nfive\n",
		"tailLines=0":                     "",
		"sinceSeconds=5":                  "three\nfour\nfive\n",
		"sinceTime=2030-01-01T00:00:21Z":  "four\nfive\n",
		"limitBytes=6":                    "one\ntw",
		"timestamps=true&tailLines=1":     "2030-01-01T00:00:25.000000000Z five\n",
		"follow=true&limitBytes=4":        "one\n",
		"container=c&sinceSeconds=999999": "one\ntwo\nthree\nfour\nfive\n",
	} {
		c.expectLog("p?"+query, want)
	}
	for body, want := range map[string]int{"{pod: gone}": http.StatusNotFound, "{pod: p, container: x}": http.StatusBadRequest, "{pod: p, line: x}": http.StatusBadRequest} {
		if answer := c.send(http.MethodPost, "/_kubepen/logs", body); answer.Code != want {
			t.Errorf("%s: %s", body, answer.Body)
		}
	}
}

func TestAFollowedLogEndsWithItsContainer(t *testing.T) {
	for name, end := range map[string]func(cluster){
		"exit":     func(c cluster) { c.advance("1h") },
		"deletion": func(c cluster) { c.delete(v1 + "pods/p?gracePeriodSeconds=0") },
		"closing":  func(c cluster) { c.api.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			c := startAll(t)
			server := httptest.NewServer(c.api)
			defer server.Close()
			c.script("p", "Never", "sleep 5; echo later; sleep 60", "")
			answer, err := server.Client().Get(server.URL + v1 + "pods/p/log?follow=true")
			if err != nil {
				t.Fatal(err)
			}
			defer answer.Body.Close()
			c.advance("5s")
			lines := bufio.NewReader(answer.Body)
			if line, err := lines.ReadString('\n'); line != "later\n" {
				t.Errorf("the first line is %q: %v", line, err)
			}
			end(c)
			if rest, err := io.ReadAll(lines); len(rest) > 0 || err != nil {
				t.Errorf("the log ends with %q: %v", rest, err)
			}
		})
	}
}
