package csource

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
)

// series is runs that one loop can check: each is a fixed step on from the one before.
type series struct {
	mpiprog.Run
	count, stride, fromStride int64
}

// seriesOf finds the series among runs, also where several take turns.
func seriesOf(runs []mpiprog.Run) (all []series) {
	const mostTurns, leastCount = 8, 3
	for len(runs) > 0 {
		turns, covered := 1, 1
		for n := 1; n <= mostTurns && covered == 1; n++ {
			end := min(2*n, len(runs))
			for end < len(runs) && follows(runs[end-2*n], runs[end-n], runs[end]) {
				end++
			}
			if end >= leastCount*n {
				turns, covered = n, end/n*n
			}
		}
		for i, first := range runs[:turns] {
			s := series{Run: first, count: int64(covered / turns)}
			if s.count > 1 {
				s.stride, s.fromStride = runs[i+turns].Offset-first.Offset, runs[i+turns].From-first.From
			}
			all = append(all, s)
		}
		runs = runs[covered:]
	}
	return all
}

func follows(a, b, c mpiprog.Run) bool {
	return a.Length == b.Length && b.Length == c.Length && a.Swap == b.Swap && b.Swap == c.Swap && c.Offset-b.Offset == b.Offset-a.Offset && c.From-b.From == b.From-a.From
}

func (s series) statement(function string, swapped bool) string {
	end := ");"
	if swapped {
		end = fmt.Sprintf(", %d);", s.Swap)
	}
	if s.count == 1 {
		return fmt.Sprintf("%s%d, %d, %d%s", function, s.Offset, s.Length, s.From, end)
	}
	return fmt.Sprintf("for (long i = 0; i < %d; i++)\n    %s%d + %d * i, %d, %d + %d * i%s", s.count, function, s.Offset, s.stride, s.Length, s.From, s.fromStride, end)
}

// token is a string literal, which is left alone, or a number.
var token = regexp.MustCompile(`"[^"]*"|-?\b\d+\b`)

// forRanks writes the code of ranks that differ only in numbers once.
func forRanks(byRank map[int]string, ranks int) (blocks []string) {
	var shapes []string
	groups := map[string][]int{}
	for _, rank := range slices.Sorted(maps.Keys(byRank)) {
		shape := token.ReplaceAllStringFunc(byRank[rank], func(t string) string { return map[bool]string{true: t}[t[0] == '"'] })
		if groups[shape] == nil {
			shapes = append(shapes, shape)
		}
		groups[shape] = append(groups[shape], rank)
	}
	for _, shape := range shapes {
		group := groups[shape]
		code := merge(byRank, group)
		if len(group) < ranks {
			code = fmt.Sprintf("if (%s) {\n%s\n}", condition(group), indent(code))
		}
		blocks = append(blocks, code)
	}
	return blocks
}

func merge(byRank map[int]string, group []int) string {
	tokens := make([][]string, group[len(group)-1]+1)
	for _, rank := range group {
		tokens[rank] = token.FindAllString(byRank[rank], -1)
	}
	next := -1
	return token.ReplaceAllStringFunc(byRank[group[0]], func(first string) string {
		next++
		values := slices.Repeat([]string{"0"}, len(tokens))
		base, _ := strconv.ParseInt(first, 10, 64)
		second, _ := strconv.ParseInt(tokens[group[min(1, len(group)-1)]][next], 10, 64)
		same, linear := true, len(group) > 2
		for _, rank := range group {
			values[rank] = tokens[rank][next]
			same, linear = same && values[rank] == first, linear && values[rank] == fmt.Sprint(base+(second-base)*int64(rank))
		}
		switch {
		case same:
			return first
		case linear:
			return fmt.Sprintf("(%d + %dL * rank)", base, second-base)
		}
		return "BY_RANK(" + strings.Join(values, ", ") + ")"
	})
}

func condition(group []int) string {
	if first, last := group[0], group[len(group)-1]; len(group) > 2 && last-first+1 == len(group) {
		return fmt.Sprintf("rank >= %d && rank <= %d", first, last)
	}
	var tests []string
	for _, rank := range group {
		tests = append(tests, fmt.Sprint("rank == ", rank))
	}
	return strings.Join(tests, " || ")
}

func indent(code string) string { return "    " + strings.ReplaceAll(code, "\n", "\n    ") }

// wrap breaks long lines after a comma.
func wrap(code string) string {
	const width = 130
	var lines []string
	for line := range strings.SplitSeq(code, "\n") {
		margin := line[:len(line)-len(strings.TrimLeft(line, " "))] + "        "
		for len(line) > width && strings.Contains(line[:width], ", ") {
			end := strings.LastIndex(line[:width], ", ") + 1
			lines, line = append(lines, line[:end]), margin+line[end+1:]
		}
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return strings.Join(lines, "\n")
}
