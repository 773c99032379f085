package workloads

import (
	"slices"
	"strconv"
	"strings"
)

// indexes is a set of a Job's completion indexes, as sorted ranges with gaps between them.
type indexes []indexRange

type indexRange struct{ first, last int }

// parseIndexes reads text such as "1,3-5" that validation has passed, and drops what is not below limit.
func parseIndexes(text string, limit int) (set indexes) {
	for part := range strings.SplitSeq(text, ",") {
		bounds := strings.Split(part, "-")
		first, err := strconv.Atoi(bounds[0])
		last, _ := strconv.Atoi(bounds[len(bounds)-1])
		switch last = min(last, limit-1); {
		case err != nil || first >= limit:
		case len(set) > 0 && set[len(set)-1].last == first-1:
			// Two neighbours are written as "0,1", and are one range all the same.
			set[len(set)-1].last = last
		default:
			set = append(set, indexRange{first, last})
		}
	}
	return set
}

func (set indexes) search(index int) (int, bool) {
	return slices.BinarySearchFunc(set, index, func(span indexRange, index int) int {
		return max(0, span.first-index) + min(0, span.last-index)
	})
}

func (set indexes) has(index int) bool {
	_, found := set.search(index)
	return found
}

func (set indexes) with(index int) indexes {
	i, found := set.search(index)
	if found {
		return set
	}
	from, to, span := i, i, indexRange{index, index}
	if i > 0 && set[i-1].last == index-1 {
		from, span.first = i-1, set[i-1].first
	}
	if i < len(set) && set[i].first == index+1 {
		to, span.last = i+1, set[i].last
	}
	return slices.Replace(set, from, to, span)
}

func (set indexes) len() (total int) {
	for _, span := range set {
		total += span.last - span.first + 1
	}
	return total
}

// shared counts the indexes that are in both sets.
func (set indexes) shared(other indexes) (total int) {
	for _, a := range set {
		for _, b := range other {
			total += max(0, min(a.last, b.last)-max(a.first, b.first)+1)
		}
	}
	return total
}

func (set indexes) String() string {
	var parts []string
	for _, span := range set {
		first, last := strconv.Itoa(span.first), strconv.Itoa(span.last)
		switch span.last - span.first {
		case 0:
			parts = append(parts, first)
		case 1:
			parts = append(parts, first, last)
		default:
			parts = append(parts, first+"-"+last)
		}
	}
	return strings.Join(parts, ",")
}
