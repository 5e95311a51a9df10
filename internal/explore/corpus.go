package explore

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pfstest/pfstest/internal/config/paths"
	"github.com/pfstest/pfstest/internal/output"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

const (
	coverageFile    = "coverage.json.gz"
	coverageFormat  = 1
	longestCoverage = 64 << 20
)

// coverage is what earlier runs have tried. It is a stored format.
type coverage struct {
	Format   int    `json:"format"`
	Engine   string `json:"engine"`
	Programs int    `json:"programs"`
	// Explained holds the cause to which a finding in each of the circumstances was shrunk.
	Explained map[string]string `json:"explained,omitempty"`
	Generator json.RawMessage   `json:"generator,omitempty"`
}

// corpus is a folder of saved programs, with their C files and the coverage.
type corpus[P any] struct {
	folder   string
	coverage coverage
	saved    []savedProgram[P]
	// replayed counts those that have had their turn, and right holds the results of those that did not go wrong.
	replayed int
	right    []report.Spec
}

func openCorpus[P any](s *settings.Settings, o Options[P]) (_ *corpus[P], err error) {
	c := &corpus[P]{folder: s.Abs(s.Corpus), coverage: coverage{Format: coverageFormat, Engine: o.Engine}}
	if out := filepath.Clean(s.Abs(s.Out)); slices.Contains([]string{out, filepath.Join(out, output.Reproducers)}, filepath.Clean(c.folder)) {
		return nil, errors.New("--corpus needs a folder of its own, since each run replaces what is in --out")
	}
	paths, err := savedIn(c.folder)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		c.saved, err = appendSaved(nil, paths, o)
	}
	if err == nil {
		if err = output.Read(c.path(coverageFile), c.decode); err == nil || errors.Is(err, fs.ErrNotExist) {
			err = c.save() // A folder that cannot be written is better known now.
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the corpus %q: %w", s.Corpus, err)
	}
	return c, nil
}

func (c *corpus[P]) path(name string) string { return paths.Join(c.folder, name) }

func (c *corpus[P]) decode(file io.Reader) error {
	engine := c.coverage.Engine
	text, err := gzip.NewReader(file)
	if err == nil {
		err = json.NewDecoder(io.LimitReader(text, longestCoverage)).Decode(&c.coverage)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return err
	case err != nil:
		return fmt.Errorf("%s is damaged, and can be removed: %w", coverageFile, err)
	case c.coverage.Format < 1 || c.coverage.Format > coverageFormat:
		return fmt.Errorf("%s has format %d, and this pfstest reads 1 to %d", coverageFile, c.coverage.Format, coverageFormat)
	case c.coverage.Engine != engine:
		return fmt.Errorf("it is for programs of the %q kind, and this run's are %q: give each --engine its own", c.coverage.Engine, engine)
	}
	return nil
}

func (c *corpus[P]) save() error {
	var packed bytes.Buffer
	text := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(text).Encode(c.coverage), text.Close()); err != nil {
		return err
	}
	return output.WriteFile(c.path(coverageFile), packed.Bytes())
}

// recall starts from the corpus. Its findings are replayed first, in at most half of the time, and those that still show are known causes.
func (c *campaign[P]) recall(ctx context.Context) error {
	kept := c.corpus
	if kept == nil {
		return nil
	}
	if learner, learns := c.runner.(Learner); learns && kept.coverage.Generator != nil {
		if err := learner.Recall(kept.coverage.Generator); err != nil {
			return fmt.Errorf("%s is damaged, and can be removed: %w", kept.path(coverageFile), err)
		}
	}
	for circumstances, name := range kept.coverage.Explained {
		c.explained[circumstances] = name
	}
	for until := c.started.Add(c.budget / 2); kept.replayed < len(kept.saved); {
		saved, share := kept.saved[kept.replayed], min(3*time.Until(until)/time.Duration(len(kept.saved)-kept.replayed), time.Until(until))
		k, err := c.replayOne(ctx, saved, time.Now().Add(share))
		if kept.replayed++; k.symptom != "" {
			k.result.Add("corpus", "an earlier run found it, and it still shows")
			c.add(k)
		} else if k.result.Verdict != "" {
			if k.result.Verdict == report.Pass {
				k.result.Text = "a finding of an earlier run is gone"
			}
			kept.right = append(kept.right, k.result)
			c.site.View.Result(&k.result)
		}
		if err != nil {
			return err
		}
	}
	// A finding in the circumstances of one that is gone is news.
	for circumstances, name := range c.explained {
		if c.named(name) == nil {
			delete(c.explained, circumstances)
		}
	}
	return nil
}

// remember writes the coverage and the new causes.
func (c *campaign[P]) remember() (err error) {
	kept := c.corpus
	if kept == nil {
		return nil
	}
	for _, k := range c.causes {
		for i := 0; i < len(k.files) && !k.earlier && !k.inCorpus && err == nil; i++ {
			err = output.WriteFile(kept.path(filepath.Base(k.files[i].Name)), k.files[i].Data)
		}
		k.inCorpus = err == nil
	}
	if learner, learns := c.runner.(Learner); learns && err == nil {
		kept.coverage.Generator, err = learner.Memory()
	}
	if err == nil {
		now := *kept
		now.coverage.Programs, now.coverage.Explained = kept.coverage.Programs+c.programs, c.explained
		err = now.save()
	}
	if err != nil {
		return fmt.Errorf("cannot write the corpus %q: %w", kept.folder, err)
	}
	return nil
}

// results gives those of the earlier findings that no longer show, and sums the corpus up in the result of the whole.
func (c *corpus[P]) results(causes []*cause, whole *report.Spec) []report.Spec {
	if c == nil {
		return nil
	}
	// One that passed its replay may have been found again since.
	right := slices.DeleteFunc(slices.Clone(c.right), func(r report.Spec) bool {
		return slices.ContainsFunc(causes, func(k *cause) bool { return k.name() == r.ID })
	})
	whole.Add("corpus", "%s from earlier runs, and %s of theirs, of which %d still went wrong",
		words.Count(c.coverage.Programs, "program"), words.Count(len(c.saved), "finding"), c.replayed-len(right))
	var gone []string
	for _, r := range right {
		if r.Verdict == report.Pass {
			gone = append(gone, r.ID)
		}
	}
	if gone != nil {
		whole.Add("gone", "%s", strings.Join(gone, ", "))
	}
	return right
}
