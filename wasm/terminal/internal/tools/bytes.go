package tools

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"hash"
	"regexp"
	"strconv"
	"strings"
)

var setElement = regexp.MustCompile(`(?s)^(?:\[:(\w+):\]|\\([0-7]{1,3})|\\(.)|\[(?:=.=|\\?.\*\d*)\])`)

// characters spells out a set of tr. Without ranges it knows only escapes.
func (c *call) characters(set string, ranges bool) (all []byte) {
	next := func() byte {
		match := setElement.FindStringSubmatch(set)
		if match == nil || set[0] != '\\' {
			match = []string{set[:1], "", "", set[:1]}
		} else if i := strings.Index("abfnrtv", match[3]); i >= 0 && match[3] != "" {
			match[3] = "\a\b\f\n\r\t\v"[i : i+1]
		}
		if set = set[len(match[0]):]; match[2] != "" {
			code, _ := strconv.ParseUint(match[2], 8, 16) // The pattern has checked it.
			return byte(code)
		}
		return match[3][0]
	}
	for set != "" {
		if match := setElement.FindStringSubmatch(set); ranges && match != nil && set[0] == '[' {
			class, err := regexp.Compile("[" + match[0] + "]")
			if match[1] == "" || err != nil {
				c.lacks(match[0])
			}
			for b := range byte(128) {
				if class.Match([]byte{b}) {
					all = append(all, b)
				}
			}
			set = set[len(match[0]):]
			continue
		}
		first := next()
		last := first
		if ranges && len(set) > 1 && set[0] == '-' {
			set = set[1:]
			if last = next(); last < first {
				c.fatal("range-endpoints of '%c-%c' are in reverse collating sequence order", first, last)
			}
		}
		for b := int(first); b <= int(last); b++ {
			all = append(all, byte(b))
		}
	}
	return all
}

func tr(c *call) {
	c.needs(2-one(c.has("d") != c.has("s")), 2-one(c.has("d") && !c.has("s")))
	from := c.characters(c.operands[0], true)
	if c.has("c") {
		var others []byte
		for b := range 256 {
			if bytes.IndexByte(from, byte(b)) < 0 {
				others = append(others, byte(b))
			}
		}
		from = others
	}
	to := from
	if len(c.operands) > 1 {
		to = c.characters(c.operands[1], true)
	}
	if len(to) == 0 && len(from) > 0 && !c.has("d") {
		c.fatal("when not truncating set1, string2 must be non-empty")
	}
	var becomes [256]int
	var squeezes [256]bool
	for b := range becomes {
		becomes[b] = b
	}
	for i, b := range from {
		if becomes[b] = -1; !c.has("d") {
			becomes[b] = int(to[min(i, len(to)-1)])
		}
	}
	for _, b := range to {
		squeezes[b] = c.has("s")
	}
	previous := -1
	for in := range c.inputs(nil, "%s") {
		for chunk := range in.chunks() {
			for _, b := range chunk {
				if next := becomes[b]; next >= 0 && (next != previous || !squeezes[next]) {
					c.output, previous = append(c.output, byte(next)), next
				}
			}
		}
	}
}

func base64Tool(c *call) {
	c.needs(0, 1)
	width := c.count("w", 76)
	for in := range c.inputs(c.operands, "%s") {
		if c.has("d") {
			c.decodeBase64(in.all())
			return
		}
		text := base64.StdEncoding.EncodeToString([]byte(in.all()))
		for width > 0 && text != "" {
			length := min(width, len(text))
			c.print(text[:length], "\n")
			text = text[length:]
		}
		c.print(text)
	}
}

// decodeBase64 prints all that comes before a fault, which is how people read a JWT's unpadded parts.
func (c *call) decodeBase64(text string) {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	ignores := c.has("i")
	text = strings.Map(func(r rune) rune {
		if r == '\n' || ignores && !strings.ContainsRune(alphabet+"=", r) {
			return -1
		}
		return r
	}, text)
	for text != "" {
		length := len(text) - len(strings.TrimLeft(text, alphabet))
		decoded, _ := base64.RawStdEncoding.DecodeString(text[:length-one(length%4 == 1)]) // It has only whole bytes.
		c.print(string(decoded))
		var isPadded bool
		if text, isPadded = strings.CutPrefix(text[length:], "==="[:-length&3]); !isPadded || length == 0 || length%4 == 1 {
			c.fatal("invalid input")
		}
	}
}

func checksum(c *call) {
	for in := range c.inputs(c.operands, "%s") {
		sum := map[string]func() hash.Hash{"md5sum": md5.New, "sha1sum": sha1.New, "sha256sum": sha256.New, "sha512sum": sha512.New}[c.name]()
		if _, err := in.WriteTo(sum); c.check(err, "%s", in.name) {
			c.printf("%x  %s\n", sum.Sum(nil), in.name)
		}
	}
}
