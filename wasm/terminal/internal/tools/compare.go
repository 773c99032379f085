package tools

import "slices"

// side is one of two files that are compared. Lines that count as the same have the same number.
type side struct {
	lines   []int
	changed []bool
}

// compareLines marks the lines that are only in one side. Among the shortest ways from one to the other it takes the
// one that GNU diff takes, in most cases: by Myers's search from both ends, and by sliding each change down.
func compareLines(a, b side, context int, pause func()) {
	start, end := 0, 0
	for start < min(len(a.lines), len(b.lines)) && a.lines[start] == b.lines[start] {
		start++
	}
	for start+end < min(len(a.lines), len(b.lines)) && a.lines[len(a.lines)-1-end] == b.lines[len(b.lines)-1-end] {
		end++
	}
	start, end = max(start-context, 0), max(end-context, 0)
	a = side{a.lines[start : len(a.lines)-end], a.changed[start : len(a.lines)-end]}
	b = side{b.lines[start : len(b.lines)-end], b.changed[start : len(b.lines)-end]}
	m := matcher{pause: pause}
	m.a, m.placesA = a.sharedWith(b)
	m.b, m.placesB = b.sharedWith(a)
	m.keep = func(i, j int) { a.changed[m.placesA[i]], b.changed[m.placesB[j]] = false, false }
	m.forward, m.backward = make([]int, len(m.a)+len(m.b)+3), make([]int, len(m.a)+len(m.b)+3)
	m.match(0, len(m.a), 0, len(m.b))
	a.slide(b)
	b.slide(a)
}

// sharedWith marks every line as changed, and gives those that the other side has too, with their places.
func (s side) sharedWith(other side) (lines, places []int) {
	present := map[int]bool{}
	for _, line := range other.lines {
		present[line] = true
	}
	for i, line := range s.lines {
		if s.changed[i] = true; present[line] {
			lines, places = append(lines, line), append(places, i)
		}
	}
	return lines, places
}

type matcher struct {
	a, b, placesA, placesB []int
	// forward and backward have how far in a each diagonal has come.
	forward, backward []int
	keep              func(i, j int)
	pause             func()
}

func (m *matcher) match(startA, endA, startB, endB int) {
	for ; startA < endA && startB < endB && m.a[startA] == m.b[startB]; startA, startB = startA+1, startB+1 {
		m.keep(startA, startB)
	}
	for ; startA < endA && startB < endB && m.a[endA-1] == m.b[endB-1]; endA, endB = endA-1, endB-1 {
		m.keep(endA-1, endB-1)
	}
	if startA < endA && startB < endB {
		i, j := m.middle(startA, endA, startB, endB)
		m.match(startA, i, startB, j)
		m.match(i, endA, j, endB)
	}
}

// middle finds where the searches from both ends meet. On a diagonal, the place in a less the place in b is the same.
func (m *matcher) middle(startA, endA, startB, endB int) (int, int) {
	shift := len(m.b) + 1
	lowest, highest, first, last := startA-endB, endA-startB, startA-startB, endA-endB
	// reach gives the diagonals that so many changes lead to.
	reach := func(from, changes int) (low, high int) {
		low, high = from-changes, from+changes
		return max(low, lowest+(lowest-low)&1), min(high, highest-(high-highest)&1)
	}
	m.forward[first+shift], m.backward[last+shift] = startA, endA
	for changes := 1; ; changes++ {
		m.pause()
		wasLow, wasHigh := reach(first, changes-1)
		low, high := reach(first, changes)
		backLow, backHigh := reach(last, changes-1)
		for d := high; d >= low; d -= 2 {
			i := m.forward[d+1+shift]
			if d+1 > wasHigh || d-1 >= wasLow && m.forward[d-1+shift] >= i {
				i = m.forward[d-1+shift] + 1
			}
			for i < endA && i-d < endB && m.a[i] == m.b[i-d] {
				i++
			}
			if m.forward[d+shift] = i; (first-last)&1 == 1 && backLow <= d && d <= backHigh && m.backward[d+shift] <= i {
				return i, i - d
			}
		}
		bottom, top := reach(last, changes)
		for d := top; d >= bottom; d -= 2 {
			i := m.backward[d-1+shift]
			if d-1 < backLow || d+1 <= backHigh && m.backward[d+1+shift] <= i {
				i = m.backward[d+1+shift] - 1
			}
			for i > startA && i-d > startB && m.a[i-1] == m.b[i-d-1] {
				i--
			}
			if m.backward[d+shift] = i; (first-last)&1 == 0 && low <= d && d <= high && i <= m.forward[d+shift] {
				return i, i - d
			}
		}
	}
}

// slide joins the runs of changed lines that equal lines keep apart, and leaves each as low as it can go, or else
// opposite a change of the other side.
func (s side) slide(other side) {
	// faces[k] says that the other side has a change after its first k kept lines.
	faces := []bool{false}
	for _, changed := range other.changed {
		if changed {
			faces[len(faces)-1] = true
		} else {
			faces = append(faces, false)
		}
	}
	for end, kept := 0, 0; ; {
		gap := slices.Index(s.changed[end:], true)
		if gap < 0 {
			return
		}
		start := end + gap
		end, kept = start, kept+gap
		grow := func() {
			for start > 0 && s.changed[start-1] {
				start--
			}
			for end < len(s.lines) && s.changed[end] {
				end++
			}
		}
		up := func() {
			start, end, kept = start-1, end-1, kept-1
			s.changed[start], s.changed[end] = true, false
		}
		grow()
		facing := -1
		for length := 0; length != end-start; {
			for length = end - start; start > 0 && s.lines[start-1] == s.lines[end-1]; grow() {
				up()
			}
			for facing = -1; ; grow() {
				if faces[kept] {
					facing = end
				}
				if end == len(s.lines) || s.lines[start] != s.lines[end] {
					break
				}
				s.changed[start], s.changed[end] = false, true
				start, end, kept = start+1, end+1, kept+1
			}
		}
		for facing >= 0 && facing < end {
			up()
		}
	}
}
