package shell

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

func sleep(c *command) int {
	if len(c.args) < 2 {
		c.fail(1, "missing operand")
	}
	var seconds float64
	for _, arg := range c.args[1:] {
		number := strings.TrimRight(arg, "smhd")
		value, err := strconv.ParseFloat(number, 64)
		unit, isUnit := map[string]float64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}[arg[len(number):]]
		if err != nil || !isUnit || value < 0 || math.IsNaN(value) {
			c.fail(1, "invalid number '%.40s'", arg)
		}
		seconds += value * unit
	}
	const century = 100 * 365 * 86400
	switch {
	case seconds > century:
		c.until(never)
	case seconds > 0:
		c.await(never, c.run.now.Add(max(time.Duration(seconds*float64(time.Second)), minSleep)))
	}
	return 0
}

var timeLayouts = map[byte]string{
	'a': "Mon", 'A': "Monday", 'b': "Jan", 'B': "January", 'h': "Jan", 'd': "02", 'e': "_2", 'm': "01", 'y': "06", 'Y': "2006", 'j': "002",
	'H': "15", 'I': "03", 'M': "04", 'S': "05", 'p': "PM", 'z': "-0700", 'Z': "MST",
	'D': "01/02/06", 'F': time.DateOnly, 'T': time.TimeOnly, 'X': time.TimeOnly, 'R': "15:04", 'c': time.ANSIC,
}

func date(c *command) int {
	if i := slices.IndexFunc(c.args, func(arg string) bool { return arg == "-I" || arg == "--utc" }); i > 0 {
		c.args = slices.Replace(slices.Clone(c.args), i, i+1, map[string]string{"-I": "-Idate", "--utc": "-u"}[c.args[i]])
	}
	flags, operands := c.parseFlags("uRI:")
	if zone, _ := c.getenv("TZ"); zone != "" && !strings.HasSuffix(zone, "UTC") && !flags.has('u') {
		c.lack("the time zone " + zone)
	}
	format := "+%a %b %e %T %Z %Y"
	switch {
	case flags.has('R'):
		format = "+%a, %d %b %Y %T %z"
	case flags.has('I'):
		format = map[string]string{"date": "+%F", "seconds": "+%FT%T+00:00"}[flags['I']]
	case len(operands) > 0:
		format = operands[0]
	}
	if !strings.HasPrefix(format, "+") {
		c.lack("this form of date")
	}
	var text strings.Builder
	for now, i := c.run.now.UTC(), 1; i < len(format); i++ {
		if format[i] != '%' || i == len(format)-1 {
			text.WriteByte(format[i])
			continue
		}
		i++
		other := map[byte]string{'%': "%", 'n': "\n", 't': "\t", 's': strconv.FormatInt(now.Unix(), 10), 'N': fmt.Sprintf("%09d", now.Nanosecond())}[format[i]]
		if timeLayouts[format[i]]+other == "" {
			c.lack(fmt.Sprintf("the format %%%c of date", format[i]))
		}
		text.WriteString(now.Format(timeLayouts[format[i]]) + other)
	}
	c.print(text.String() + "\n")
	return 0
}

func env(c *command) int {
	flags, args := c.parseFlags("+i")
	if flags.has('i') {
		c.env = nil
	}
	for ; len(args) > 0 && strings.Contains(args[0], "="); args = args[1:] {
		name, _, _ := strings.Cut(args[0], "=")
		c.spend(1 + len(c.env)/16)
		c.env = append(slices.DeleteFunc(c.env, func(pair string) bool { return strings.HasPrefix(pair, name+"=") }), args[0])
	}
	if len(args) > 0 {
		c.args = args
		return c.execute()
	}
	for _, pair := range c.env {
		c.print(pair + "\n")
	}
	return 0
}

func printenv(c *command) (code int) {
	_, names := c.parseFlags("")
	if len(names) == 0 {
		return env(c)
	}
	for _, name := range names {
		if value, has := c.getenv(name); has {
			c.print(value + "\n")
		} else {
			code = 1
		}
	}
	return code
}

func hostname(c *command) int {
	flags, operands := c.parseFlags("sfi")
	name := c.run.spec.Hostname
	if len(operands) > 0 {
		c.fail(1, "sethostname: Operation not permitted")
	}
	if flags.has('s') {
		name, _, _ = strings.Cut(name, ".")
	}
	if !flags.has('f') && !flags.has('i') {
		c.print(name + "\n")
		return 0
	}
	for line := range strings.Lines(c.readAll(c.mustOpen("/etc/hosts"))) {
		if words := strings.Fields(line); len(words) > 1 && slices.Contains(words[1:], name) {
			c.print(words[codeOf(flags.has('i'))] + "\n")
			return 0
		}
	}
	c.lack("a name server")
	return 1
}

func id(c *command) int {
	flags, operands := c.parseFlags("ugG")
	user := c.run.spec.User
	groups := append([]int64{user.GID}, slices.DeleteFunc(slices.Sorted(slices.Values(user.Groups)), func(gid int64) bool { return gid == user.GID })...)
	list := func(separator string, hasNames bool, ids ...int64) string {
		var texts []string
		for _, n := range slices.Compact(ids) {
			if texts = append(texts, strconv.FormatInt(n, 10)); n == 0 && hasNames {
				texts[len(texts)-1] += "(root)"
			}
		}
		return strings.Join(texts, separator)
	}
	switch {
	case len(operands) > 0:
		c.lack("the users of their image")
	case flags.has('u'):
		c.printf("%d\n", user.UID)
	case flags.has('g'):
		c.printf("%d\n", user.GID)
	case flags.has('G'):
		c.print(list(" ", false, groups...) + "\n")
	default:
		c.printf("uid=%s gid=%s groups=%s\n", list("", true, user.UID), list("", true, user.GID), list(",", true, groups...))
	}
	return 0
}

func whoami(c *command) int {
	if c.run.spec.User.UID != 0 {
		c.lack("the users of their image")
	}
	c.print("root\n")
	return 0
}

func pwd(c *command) int {
	c.parseFlags("LP")
	c.print(c.dir + "\n")
	return 0
}

// kill reaches only the tasks of its own process.
func kill(c *command) int {
	signal, pids := SIGTERM, c.args[1:]
	switch {
	case len(pids) > 1 && pids[0] == "-s":
		signal, pids = c.signalNamed(pids[1]), pids[2:]
	case len(pids) > 0 && strings.HasPrefix(pids[0], "-"):
		signal, pids = c.signalNamed(pids[0][1:]), pids[1:]
	}
	for _, pid := range pids {
		switch i := slices.IndexFunc(c.run.tasks, func(t *task) bool { return strconv.Itoa(t.pid) == pid }); {
		case i >= 0:
			c.run.tasks[i].signal(signal)
		case strings.Trim(pid, digits) != "" || c.number(pid) < firstChild || c.number(pid) >= c.run.nextPID:
			c.lack("a way to signal a process that the script did not start")
		default:
			c.complain("can't kill pid %s: No such process", pid)
		}
	}
	c.await(nil, time.Time{})
	return 0
}
