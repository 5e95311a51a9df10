package explore

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/config/paths"
	"github.com/pfstest/pfstest/internal/explore/shrink"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

const (
	// savedFormat is the version of a saved program that this package writes.
	savedFormat = 1
	mostTries   = 100_000
	// leastOutages is for a program that went wrong only at times. Its runs in one outage tend to fare alike.
	leastOutages = 8
)

// savedProgram is the file that --replay reads. It is a stored format.
type savedProgram[P any] struct {
	Format int    `json:"format"`
	Engine string `json:"engine"`
	// Name is the id of its result, and Seen what went wrong when it was saved.
	Name string `json:"name"`
	Seen string `json:"seen,omitempty"`
	// Tries is how often it must run right to pass.
	Tries int `json:"tries,omitempty"`
	// Clients names those that it went wrong on, and OnlyWith the one of them that it needed.
	Clients  []string `json:"clients,omitempty"`
	OnlyWith string   `json:"only_with,omitempty"`
	// Unshrunk says, under a library, that shrinking did not go to its end.
	Unshrunk bool `json:"unshrunk,omitempty"`
	Program  P    `json:"program"`

	path string
}

func (s savedProgram[P]) encode() []byte {
	text, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		panic(err) // a program is plain data
	}
	return append(text, '\n')
}

func decodeSaved[P any](text []byte, engine string) (saved savedProgram[P], err error) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	var head savedProgram[json.RawMessage]
	switch err := json.Unmarshal(text, &head); {
	case err != nil:
		return saved, fmt.Errorf("it is not a saved program, such as reproducers/NAME.json: %w", err)
	case head.Program == nil:
		return saved, errors.New("it is not a saved program, such as reproducers/NAME.json")
	case head.Format < 1 || head.Format > savedFormat:
		return saved, fmt.Errorf("it has format %d, and this pfstest reads 1 to %d", head.Format, savedFormat)
	case !strings.EqualFold(strings.TrimSpace(head.Engine), engine):
		return saved, fmt.Errorf("it is a program of the %q kind, and this run's are %q: see --engine, --server-outage and --client-outage", head.Engine, engine)
	case !regexp.MustCompile(`^\w[\w.-]{0,199}$`).MatchString(head.Name):
		return saved, errors.New("its name must be letters, digits, dots and dashes")
	case head.Tries < 0 || head.Tries > mostTries:
		return saved, fmt.Errorf("its tries must be from 1 to %d", mostTries)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return saved, decoder.Decode(&saved)
}

// readSaved reads the files of --replay, and those in its folders.
func readSaved[P any](s *settings.Settings, o Options[P]) (all []savedProgram[P], err error) {
	for _, path := range o.Replay {
		paths, err := savedIn(s.Abs(path))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			paths = []string{s.Abs(path)}
		case err != nil:
			return nil, fmt.Errorf("cannot replay %q: %w", path, err)
		case paths == nil:
			return nil, fmt.Errorf("cannot replay %q: the folder holds no saved program, such as NAME.json", path)
		default: // A variant may be a fault of its own.
			variants, _ := savedIn(filepath.Join(s.Abs(path), filepath.Base(output.Variants)))
			paths = append(paths, variants...)
		}
		if all, err = appendSaved(all, paths, o); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// savedIn lists the saved programs of a folder.
func savedIn(folder string) (found []string, err error) {
	names, err := output.List(folder)
	for _, name := range names {
		if strings.EqualFold(filepath.Ext(name), ".json") && !strings.HasPrefix(name, ".") {
			found = append(found, paths.Join(folder, name))
		}
	}
	return found, err
}

func appendSaved[P any](all []savedProgram[P], paths []string, o Options[P]) ([]savedProgram[P], error) {
	for _, path := range paths {
		var saved savedProgram[P]
		text, err := output.ReadFile(path, output.AnswerLimit)
		if err == nil {
			saved, err = decodeSaved[P](text, o.Engine)
		}
		if err == nil {
			err = o.WellFormed(saved.Program)
		}
		if err == nil && slices.ContainsFunc(all, func(other savedProgram[P]) bool { return other.Name == saved.Name }) {
			err = fmt.Errorf("an earlier file has the name %s too", saved.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot replay %q: %w", path, err)
		}
		saved.path = path
		all = append(all, saved)
	}
	return all, nil
}

// replay gives each saved program a result of its own.
func (c *campaign[P]) replay(ctx context.Context, all []savedProgram[P]) error {
	var results []report.Spec
	for _, saved := range all {
		k, err := c.replayOne(ctx, saved, c.end)
		if k.result.Verdict != "" {
			results, c.programs = append(results, k.result), c.programs+1
			c.session.Record(results, k.files...)
			c.site.View.Result(&results[len(results)-1])
		}
		if err != nil {
			return err
		}
	}
	// A skip beside a pass must not leave the exit code at 0.
	if n := c.session.Results.Count(report.Skip); 0 < n && n < len(results) {
		c.session.AddProblem(judge.Result(run.ProblemID, "replay every saved program", judge.Unfinished, words.Count(n, "saved program")+" could not be checked here"))
	}
	return nil
}

// replayOne tries a program until a time. The cause has a symptom only if it went wrong.
func (c *campaign[P]) replayOne(ctx context.Context, saved savedProgram[P], until time.Time) (k *cause, err error) {
	k = &cause{earlier: true, id: saved.Name, result: report.Spec{ID: saved.Name, Text: "a saved program", Level: report.Must}}
	defer func(began time.Time) { k.result.Seconds = time.Since(began).Seconds() }(time.Now())
	unfit, clients := c.language().Validate(saved.Program), []int(nil)
	if unfit == nil {
		defer c.placeAsSaved(saved)()
		clients = c.runner.Clients(saved.Program)
	}
	tries, runs, right := max(saved.Tries, 1), 0, 0
	perBatch := mostInBatch
	if _, disturbs := c.runner.(Disturber[P]); disturbs && tries > LeastTries {
		perBatch = min(tries/leastOutages, mostInBatch)
	}
	// A run that could not be judged is made again, within a limit. Brief outages count only once there have been several.
	for unfit == nil && right < tries && runs-right < 2*tries {
		if !c.mayRun(until) {
			unfit = fmt.Errorf("not checked: it must run right %d times, and the limits of this run allowed %d", tries, right)
			break
		}
		programs := slices.Repeat([]P{saved.Program}, min(tries-right, perBatch))
		findings, err := c.run(ctx, Batch[P]{Programs: programs, UntilFound: true, Limit: min(batchTime, time.Until(until)), End: c.end, Title: saved.Name, Fresh: true})
		for _, f := range findings {
			if runs++; f == nil {
				right++
			} else if f != NotJudged {
				if traits := c.language().Traits(saved.Program, f); err == nil && (c.corpus != nil || c.OfLibrary) { // The programs that follow should keep clear of it.
					c.generated(attempt[P]{saved.Program, f}, !saved.Unshrunk, false)
					err = c.runner.Found(ctx, saved.Program, f, traits, shrink.Rate{Shown: 1, Runs: runs})
				}
				c.stillShows(k, saved, f, runs)
				return k, err
			}
		}
		if err != nil {
			return k, err
		}
		unfit = c.language().Validate(saved.Program) // the mount may have refused one of its calls
	}
	outcome := judge.Outcome{Checked: c.site.Checked("run", right, clients)}
	if right < tries && unfit == nil {
		unfit = fmt.Errorf("not checked: it must run right %d times, and only %d of %d runs got to their end, or met the full volume or the outage that they need", tries, right, runs)
	} else if unfit == nil && strings.HasSuffix(saved.Name, "-"+Rare) {
		unfit = fmt.Errorf("not checked: it ran right %d times, but it also did so while the fault was there; run its C file, or explore again", right)
	}
	if unfit = cmp.Or(unfit, saved.lacks(c.names(clients))); unfit != nil {
		outcome.Findings = []judge.Finding{{Kind: judge.Unmet, Text: unfit.Error()}}
	}
	judge.Rule(&k.result, outcome, judge.Terms{}, c.site.Contract())
	return k, nil
}

func (c *campaign[P]) stillShows(k *cause, saved savedProgram[P], f *Failure, runs int) {
	k.symptom, k.traits, k.steady, k.findings = f.Symptom, c.language().Traits(saved.Program, f), saved.Tries <= LeastTries, 1
	// Only the C file is written: the saved program may be the very file that is being replayed.
	k.files = c.describe(&k.result, saved.Name, attempt[P]{saved.Program, f}, shrink.Rate{Shown: 1, Runs: runs})[:1]
	if slices.Contains(c.names(c.runner.Clients(saved.Program)), saved.OnlyWith) {
		k.result.Add("only with", "%s, as controls showed when it was found", saved.OnlyWith)
	}
	k.result.Repeat = c.site.Replay(saved.path)
	c.explain(k, f)
}

func (c *campaign[P]) names(clients []int) (names []string) {
	for _, client := range clients {
		names = append(names, c.site.Client(client).Name)
	}
	return names
}

// placeAsSaved puts a program on those of its clients that the run has.
func (c *campaign[P]) placeAsSaved(saved savedProgram[P]) (undo func()) {
	clients := c.runner.Clients(saved.Program)
	for number := range c.site.Clients() {
		if i := slices.Index(saved.Clients, c.site.Client(number).Name); i >= 0 && i < len(clients) {
			if other := slices.Index(clients, number); other >= 0 {
				clients[other] = clients[i]
			}
			clients[i] = number
		}
	}
	if undo = c.runner.Place(saved.Program, clients); undo == nil {
		return func() {}
	}
	return undo
}

// lacks says why it proves nothing that the program is right on these clients.
func (s savedProgram[P]) lacks(clients []string) error {
	needed := len(s.Clients)
	if needed == 0 && slices.Contains(strings.Split(s.Name, "-"), "clients") { // The first release kept that only in the name.
		needed = 2
	}
	switch {
	case len(clients) < needed:
		return fmt.Errorf("not checked: it went wrong between %d clients, and has %d here; give --peer-dir or more nodes", needed, len(clients))
	case s.OnlyWith != "" && !slices.Contains(clients, s.OnlyWith):
		return fmt.Errorf("not checked: it went wrong only with the client %s, which is not in this run", s.OnlyWith)
	}
	return nil
}
