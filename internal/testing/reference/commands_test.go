package reference

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pfstest/pfstest/internal/cli"
	"github.com/pfstest/pfstest/internal/run/settings"
)

func commandLine() *cobra.Command {
	root := cli.Root()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	return root
}

func commandsPage(p *page) {
	root := commandLine()
	p.block("# Commands")
	p.block("%s", helpText(root.Long))
	p.table("To", "Use")
	for _, job := range cli.Jobs {
		var links []string
		for _, use := range job.Uses {
			links = append(links, "["+code(use.Command)+"]"+link("pfstest "+use.Command))
		}
		p.row("["+job.Title+"]"+link(job.Title), strings.Join(links, ", "))
	}

	run, _ := cli.Use{Command: "run"}.In(root)
	shared := slices.DeleteFunc(flagsOf(run), func(f flagRow) bool { return f.variable == "" })
	for _, job := range cli.Jobs {
		p.block("## %s", job.Title)
		for _, use := range job.Uses {
			if cmd, summary := use.In(root); use.Summary != "" {
				p.block("- [´%s´]%s. %s.", cmd.CommandPath(), link(cmd.CommandPath()), prose(summary))
			} else {
				p.command(cmd, shared)
			}
		}
	}
	p.block("## Shared flags")
	p.flags(shared)
}

func (p *page) command(cmd *cobra.Command, shared []flagRow) {
	p.block("### %s", cmd.CommandPath())
	p.block("´´´\n%s\n´´´", cmd.UseLine())
	p.block("%s", helpText(cmp.Or(cmd.Long, cmd.Short+".")))
	if cmd.HasSubCommands() {
		var names []string
		for _, sub := range cmd.Commands() {
			names = append(names, sub.Name())
		}
		p.block("It takes one of %s.", code(names...))
	}
	if cmd.HasExample() {
		p.block("´´´sh\n%s\n´´´", regexp.MustCompile(`(?m)^  `).ReplaceAllString(cmd.Example, ""))
	}
	var own []flagRow
	var borrowed []string
	for _, f := range flagsOf(cmd) {
		if slices.Contains(shared, f) {
			borrowed = append(borrowed, f.name)
		} else {
			own = append(own, f)
		}
	}
	if own != nil {
		p.flags(own)
	}
	if len(borrowed) == len(shared) {
		p.block("It takes all the [shared flags](#shared-flags).")
	} else if borrowed != nil {
		p.block("Of the [shared flags](#shared-flags), it takes %s.", code(borrowed...))
	}
}

// helpText makes Markdown of a command's description, in which an indented paragraph is a sample.
func helpText(text string) string {
	paragraphs := strings.Split(strings.TrimSpace(text), "\n\n")
	for i, paragraph := range paragraphs {
		if paragraphs[i] = prose(paragraph); strings.HasPrefix(paragraph, "  ") {
			paragraphs[i] = "```\n" + paragraph + "\n```"
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

type flagRow struct{ name, argument, byDefault, meaning, variable string }

func flagsOf(cmd *cobra.Command) (rows []flagRow) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		argument, usage := pflag.UnquoteUsage(flag)
		meaning, byDefault, _ := strings.Cut(usage, " (default ")
		row := flagRow{name: "--" + flag.Name, argument: argument, byDefault: prose(strings.TrimSuffix(byDefault, ")")), meaning: meaning}
		if byDefault == "" && !slices.Contains([]string{"0", "false", "[]"}, flag.DefValue) {
			row.byDefault = strings.Trim(flag.DefValue, "[]")
		}
		if settings.HasVariable(flag) {
			row.variable = settings.Variable(flag.Name)
		}
		rows = append(rows, row)
	})
	return rows
}

func (p *page) flags(rows []flagRow) {
	p.table("Flag", "Default", "Meaning", "Variable")
	for _, f := range rows {
		p.row(code(strings.TrimSpace(f.name+" "+f.argument)), f.byDefault, prose(sentence(p.described(f.name, f.meaning))), code(f.variable))
	}
}

func TestEveryCommandServesAJob(t *testing.T) {
	places := map[string]int{}
	for _, job := range cli.Jobs {
		for _, use := range job.Uses {
			if use.Summary == "" {
				places[use.Command]++
			}
		}
	}
	for _, cmd := range commandLine().Commands() {
		if places[cmd.Name()] != 1 {
			t.Errorf("%s has %d places of its own in cli.Jobs, want 1", cmd.Name(), places[cmd.Name()])
		}
	}
}

// The examples name other sites' mounts and nodes, so they are only parsed.
func TestExamplesParse(t *testing.T) {
	for _, owner := range commandLine().Commands() {
		for line := range strings.Lines(owner.Example) {
			line, _, _ = strings.Cut(line, " > ")
			words, err := shellquote.Split(line)
			if err != nil {
				t.Fatalf("%s: %v", line, err)
			}
			cmd, args, err := commandLine().Find(words[1:])
			if err = cmp.Or(err, cmd.ParseFlags(args), cmd.ValidateArgs(cmd.Flags().Args())); err != nil {
				t.Errorf("%s: %v", line, err)
			}
		}
	}
}
