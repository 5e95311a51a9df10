// Package words writes ranks, nodes, sizes and times the way that reports show them.
package words

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/kballard/go-shellquote"
)

// Ranges writes a set of numbers as "0-3,8".
func Ranges(numbers []int) string { return ranges(numbers, 0) }

func ranges(numbers []int, width int) string {
	numbers = slices.Compact(slices.Sorted(slices.Values(numbers)))
	var parts []string
	for first := 0; first < len(numbers); {
		last := first
		for last+1 < len(numbers) && numbers[last+1] == numbers[last]+1 {
			last++
		}
		part := fmt.Sprintf("%0*d", width, numbers[first])
		if last > first {
			part += fmt.Sprintf("-%0*d", width, numbers[last])
		}
		parts, first = append(parts, part), last+1
	}
	return strings.Join(parts, ",")
}

// Ranks writes "rank 3" or "ranks 0-2,4", cut short if it would not fit a line.
func Ranks(ranks []int) string {
	if len(ranks) == 1 {
		return "rank " + Ranges(ranks)
	}
	all := Ranges(ranks)
	if short := Cut(all, 32); short != all {
		return fmt.Sprintf("%d ranks (%s)", len(ranks), short)
	}
	return "ranks " + all
}

// Nodes writes a set of host names as "n[01-02,07],login".
func Nodes(names []string) string {
	type family struct {
		prefix string
		digits int
	}
	var order []family
	numbers := map[family][]int{}
	padded := map[family]bool{}
	for _, name := range names {
		if prefix := strings.TrimRight(name, "0123456789"); strings.HasPrefix(name[len(prefix):], "0") {
			padded[family{prefix, len(name) - len(prefix)}] = true
		}
	}
	for _, name := range names {
		prefix := strings.TrimRight(name, "0123456789")
		number, err := strconv.Atoi(name[len(prefix):])
		f := family{prefix, len(name) - len(prefix)}
		if err != nil {
			f = family{name, 0}
		} else if !padded[f] { // so that n9 and n10 are of one family
			f.digits = 1
		}
		if numbers[f] == nil {
			order = append(order, f)
		}
		numbers[f] = append(numbers[f], number)
	}
	parts := make([]string, len(order))
	for i, f := range order {
		switch list := ranges(numbers[f], f.digits); {
		case f.digits == 0:
			parts[i] = f.prefix
		case !strings.ContainsAny(list, ",-"):
			parts[i] = f.prefix + list
		default:
			parts[i] = f.prefix + "[" + list + "]"
		}
	}
	return strings.Join(parts, ",")
}

// Bytes writes a size exactly, in the largest unit that divides it: "4 MiB", "4097 B".
func Bytes(n int64) string {
	unit := "B"
	for _, next := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if n == 0 || n%1024 != 0 {
			break
		}
		n, unit = n/1024, next
	}
	return strconv.FormatInt(n, 10) + " " + unit
}

// Seconds writes a duration as "0.4 s" or "31 s".
func Seconds(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return fmt.Sprintf("%.0f s", d.Seconds())
}

// Count writes "1 spec" or "3 specs".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	} else if strings.HasSuffix(noun, "ss") {
		noun += "e"
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// Cut shortens text to at most limit characters, and shows that it did.
func Cut(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

// Quote makes one word for a shell. It prefers
// single quotes to the library's backslashes, which read badly in a regexp.
func Quote(word string) string {
	if shellquote.Join(word) == word {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Size is a number of bytes, rounded: "1.5GiB".
func Size(n int64) string { return units.BytesSize(float64(n)) }

// Figure has three significant digits, or as many as its whole part needs.
func Figure(x float64) string {
	if x >= 100 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Duration is for a time that is compared with a bound: "0.004 s", "2.96 s", "30 s".
func Duration(d time.Duration) string { return Figure(d.Seconds()) + " s" }
