package contract

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
	"go.yaml.in/yaml/v3"

	"github.com/pfstest/pfstest/internal/config/yamlfile"
	"github.com/pfstest/pfstest/report"
)

// Format is the version of a contract file that this package writes.
const Format = 1

// The limits of what a contract may ask for.
const (
	longestBound = time.Hour
	largestCount = 1e12
)

// Parse reads the text of a contract file. Guarantees are the ids that it may require.
func Parse(path string, text []byte, guarantees []string) (*File, error) {
	return yamlfile.Parse(path, text, func(root *yaml.Node) (*File, error) {
		pairs, err := distinctPairs(root, "a contract")
		if err != nil {
			return nil, err
		} else if len(pairs) == 0 {
			return nil, errors.New("the file is empty; for POSIX with nothing allowed, write \"model: posix\"")
		}
		// A later format may have keys that this one lacks, so it is read first.
		if i := slices.IndexFunc(pairs, func(p yamlfile.Pair) bool { return p.Name() == "format" }); i >= 0 {
			if text, _ := pairs[i].Text(); text != strconv.Itoa(Format) {
				return nil, yamlfile.Errorf(pairs[i].Key, "it has format %q, and this pfstest reads %d", text, Format)
			}
		}
		f := &File{name: path}
		for _, pair := range pairs {
			if err := f.decode(pair, guarantees); err != nil {
				return nil, err
			}
		}
		return f, nil
	})
}

func (f *File) decode(pair yamlfile.Pair, guarantees []string) (err error) {
	switch pair.Name() {
	case "format":
	case "model":
		var name string
		if name, err = oneOf(pair.Value, "model", BuiltinNames()); err == nil {
			f.base = Builtin(name)
		}
	case "allow":
		f.allow, err = decodeAllow(pair.Value)
	case "stale":
		f.stale, err = decodeStale(pair)
	case "require":
		f.require, err = decodeRequire(pair.Value, guarantees)
	case "least":
		f.least, err = decodeLeast(pair.Value)
	case "folder":
		f.folder, err = decodeCount(pair)
	case "clients":
		var n int64
		n, err = decodeCount(pair)
		f.clients = int(n)
	case "pause":
		if f.pause, err = decodeBound(pair); err == nil && f.pause.fixed == 0 {
			err = yamlfile.Errorf(pair.Value, "pause: every call takes some time; for no bound, leave it out")
		}
	case "lease":
		f.lease, err = decodeBound(pair)
	case "types":
		f.types, err = decodeWords(pair.Value)
	case "source":
		f.source, err = pair.Text()
	case "caveat":
		f.caveat, err = pair.Text()
	case "hides-options":
		f.hidesOptions, err = pair.Bool()
	default:
		err = yamlfile.Unknown(pair.Key, "key", names(Keys))
	}
	return err
}

// distinctPairs also refuses two keys that differ only in their letter case.
func distinctPairs(node *yaml.Node, what string) ([]yamlfile.Pair, error) {
	pairs, err := yamlfile.Pairs(node, what)
	firstAt := map[string]int{}
	for _, pair := range pairs {
		if line, twice := firstAt[pair.Name()]; twice {
			return nil, yamlfile.Errorf(pair.Key, "%q is given twice: first on line %d", pair.Name(), line)
		}
		firstAt[pair.Name()] = pair.Key.Line
	}
	return pairs, err
}

// oneOf takes a word in any letter case, with underscores for hyphens.
func oneOf[T ~string](node *yaml.Node, what string, choices []T) (T, error) {
	var known []string
	for _, choice := range choices {
		known = append(known, string(choice))
	}
	word := strings.TrimSpace(yamlfile.Pair{Key: node}.Name())
	if !slices.Contains(known, word) {
		return "", yamlfile.Unknown(node, what, known)
	}
	return T(word), nil
}

func decodeWords(node *yaml.Node) (all []string, err error) {
	for _, item := range yamlfile.List(node) {
		if item.Kind != yaml.ScalarNode {
			return nil, yamlfile.Errorf(item, "want a word, or a list of words")
		}
		all = append(all, strings.Fields(strings.ReplaceAll(item.Value, ",", " "))...)
	}
	return all, nil
}

func decodeRequire(node *yaml.Node, guarantees []string) (ids []string, err error) {
	for _, item := range yamlfile.List(node) {
		typed, err := decodeWords(item)
		if err != nil {
			return nil, err
		}
		for _, word := range typed {
			id, err := oneOf(&yaml.Node{Value: word, Line: item.Line}, "guarantee", guarantees)
			if err != nil {
				return nil, err
			} else if !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return ids, nil
}

func decodeAllow(node *yaml.Node) (entries []entry, err error) {
	for _, item := range yamlfile.List(node) {
		pairs, err := distinctPairs(item, "allow, which gives the reason for each departure,")
		if err != nil {
			return nil, err
		}
		for _, pair := range pairs {
			e, err := decodeEntry(pair)
			if err != nil {
				return nil, err
			}
			entries = append(entries, e)
		}
	}
	return entries, nil
}

func decodeEntry(pair yamlfile.Pair) (e entry, err error) {
	if e.Departure, err = oneOf(pair.Key, "departure", Departures()); err != nil {
		return e, err
	}
	parts := []yamlfile.Pair{{Key: &yaml.Node{Value: "why", Line: pair.Key.Line}, Value: pair.Value}}
	if pair.Value.Kind == yaml.MappingNode || yamlfile.IsNull(pair.Value) {
		parts, err = distinctPairs(pair.Value, pair.Key.Value)
	}
	for _, part := range parts {
		switch part.Name() {
		case "why":
			e.Why, err = part.Text()
		case "source":
			e.Source, err = part.Text()
		case "remedy":
			e.Remedy, err = part.Text()
		case "lasts":
			e.lasts, err = decodeBound(part)
		case "when":
			e.when, err = decodeWords(part.Value)
		case "unless":
			e.unless, err = decodeWords(part.Value)
		default:
			err = yamlfile.Unknown(part.Key, "key", names(AllowanceKeys))
		}
		if err != nil {
			return e, err
		}
	}
	// "local-flock: false" must not allow it.
	if _, notBool := (yamlfile.Pair{Key: pair.Key, Value: &yaml.Node{Kind: yaml.ScalarNode, Value: e.Why}}).Bool(); err == nil && (e.Why == "" || notBool == nil) {
		err = yamlfile.Errorf(pair.Key, "%s needs the reason why it is allowed; to forbid it, leave it out and start from a model that lacks it", e.Departure)
	}
	return e, err
}

// decodeStale takes one time for all aspects, or a time for each.
func decodeStale(pair yamlfile.Pair) (map[report.Aspect]bound, error) {
	stale := map[report.Aspect]bound{}
	if pair.Value.Kind == yaml.ScalarNode {
		b, err := decodeBound(pair)
		for _, aspect := range report.Aspects {
			stale[aspect] = b
		}
		return stale, err
	}
	pairs, err := distinctPairs(pair.Value, "stale")
	for _, pair := range pairs {
		aspect, err := oneOf(pair.Key, "kind of staleness", report.Aspects)
		if err == nil {
			stale[aspect], err = decodeBound(pair)
		}
		if err != nil {
			return nil, err
		}
	}
	return stale, err
}

// decodeBound takes a time, or a list of mount options that ends with a time.
func decodeBound(pair yamlfile.Pair) (b bound, err error) {
	items := yamlfile.List(pair.Value)
	for i, item := range items {
		if i < len(items)-1 {
			b.options = append(b.options, item.Value)
		}
		if !regexp.MustCompile(`^[a-zA-Z]\w*$`).MatchString(item.Value) && i < len(items)-1 {
			return b, yamlfile.Errorf(item, "%s takes one time", pair.Key.Value)
		}
		pair.Value = item
	}
	text, err := pair.Text()
	if err != nil {
		return b, err
	}
	if b.fixed, err = time.ParseDuration(compact(text)); err != nil || b.fixed < 0 || b.fixed > longestBound {
		return b, yamlfile.Errorf(pair.Value, "%s: %q: want a time with a unit, such as 500ms or 3s, of at most 1h", pair.Key.Value, text)
	}
	return b, nil
}

func compact(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), "")) }

func decodeLeast(node *yaml.Node) (map[report.Rate]float64, error) {
	least := map[report.Rate]float64{}
	pairs, err := distinctPairs(node, "least")
	for _, pair := range pairs {
		rate, err := oneOf(pair.Key, "rate", report.Rates)
		text, textErr := pair.Text()
		if err = cmp.Or(err, textErr); err != nil {
			return nil, err
		}
		amount, want := strings.TrimSuffix(compact(text), "/s"), "a number of names a second, such as 500/s"
		// A bare number could be bytes or MiB, and "Gb" could be bits.
		if !rate.OfBytes() {
			least[rate] = number(amount)
		} else if want = "bytes a second with a unit, such as 200MiB/s"; number(amount) == 0 && !regexp.MustCompile(`[KMGT]b`).MatchString(text) {
			bytes, _ := units.RAMInBytes(amount)
			least[rate] = float64(bytes)
		}
		if least[rate] <= 0 {
			return nil, yamlfile.Errorf(pair.Value, "%s: %q: want %s", rate, text, want)
		}
	}
	return least, err
}

// number is 0 for what is no positive number. Commas and underscores may part the thousands.
func number(text string) float64 {
	if regexp.MustCompile(`^[1-9]\d{0,2}([,_]\d{3})+$`).MatchString(text) {
		text = strings.NewReplacer(",", "", "_", "").Replace(text)
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 && n <= largestCount {
		return n
	}
	return 0
}

func decodeCount(pair yamlfile.Pair) (int64, error) {
	text, err := pair.Text()
	// In "1.000", the dot may part thousands.
	if n := number(compact(text)); n >= 1 && n == math.Trunc(n) && !regexp.MustCompile(`\.\d{3}$`).MatchString(text) {
		return int64(n), nil
	}
	return 0, cmp.Or(err, yamlfile.Errorf(pair.Value, "%s: %q: want a whole number in digits, from 1 up", pair.Key.Value, text))
}
