package tools

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
)

var dateShift = regexp.MustCompile(`(?i)\s*([-+]?)\s*(\d+)\s*(sec|second|min|minute|hour|day|week|month|year)s?( ago)?$`)

// moment reads the common forms of date -d.
func (c *call) moment(text string) time.Time {
	if match := dateShift.FindStringSubmatch(text); match != nil && len(text) < 200 {
		base, count := c.moment(strings.TrimSuffix(text, match[0])), c.natural(match[2])
		if (match[1] == "-") != (match[4] != "") {
			count = -count
		}
		unit := strings.ToLower(match[3][:3])
		clock := map[string]time.Duration{"sec": time.Second, "min": time.Minute, "hou": time.Hour}[unit]
		return base.AddDate(count*one(unit == "yea"), count*one(unit == "mon"), count*(one(unit == "day")+7*one(unit == "wee"))).Add(time.Duration(count) * clock)
	}
	if days, ok := map[string]int{"": 0, "now": 0, "today": 0, "yesterday": -1, "tomorrow": 1}[text]; ok {
		return c.Now().AddDate(0, 0, days)
	}
	if seconds, err := strconv.ParseInt(strings.TrimPrefix(text, "@"), 10, 64); err == nil && text[0] == '@' {
		return time.Unix(seconds, 0)
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04", time.DateOnly, time.RFC1123Z} {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed
		}
	}
	c.lacks("-d '" + text + "'")
	return time.Time{}
}

var fractionOrPercent = regexp.MustCompile(`%%|%[1-9]?N`)

func date(c *call) {
	c.needs(0, 1)
	if zone, _ := c.variable("TZ"); !c.has("u") && zone != "" && !strings.HasSuffix(zone, "UTC") {
		c.lacks("time zones other than UTC")
	}
	when, format := c.moment(c.value("d", "")).UTC(), "%a %b %e %H:%M:%S UTC %Y"
	switch style := c.last("I", "R", "rfc-3339"); {
	case len(c.operands) > 0:
		var ok bool
		if format, ok = strings.CutPrefix(c.operands[0], "+"); !ok {
			c.fatal("invalid date '%s'", format)
		}
	case style == "R":
		format = "%a, %d %b %Y %T %z"
	case style != "":
		precision := cmp.Or(c.value(style, ""), "date")
		clock, ok := map[byte]string{'d': "", 'h': "T%H%:z", 'm': "T%R%:z", 's': "T%T%:z"}[precision[0]]
		if !ok {
			c.lacks("the precision " + precision)
		}
		if format = "%F" + clock; style != "I" {
			format = strings.Replace(format, "FT", "F ", 1)
		}
	}
	c.print(timefmt.Format(when, fractionOrPercent.ReplaceAllStringFunc(format, func(code string) string {
		if code == "%%" {
			return code
		}
		return when.Format(".000000000")[1 : 1+c.natural(cmp.Or(code[1:len(code)-1], "9"))]
	})), "\n")
}
