package matrix

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func parse(text string) (*Matrix, error) { return Parse("m.yaml", []byte(text)) }

func TestExpansion(t *testing.T) {
	for _, c := range []struct{ name, file, want string }{
		{"axes, exclude and include", `
focus: COLL
matrix:
  ranks: [2, 6]
  dir: [/a, /b c]
  exclude: [{ranks: 2, dir: /b c}]
  include:
  - {dir: /a, stall: 5s}
  - {dir: /d, binary: ./race}`, `
dir=/a ranks=2: pfstest run --focus=COLL --ranks=2 --stall=5s /a
dir=/a ranks=6: pfstest run --focus=COLL --ranks=6 --stall=5s /a
dir='/b c' ranks=6: pfstest run --focus=COLL --ranks=6 '/b c'
binary=./race dir=/d: ./race run --focus=COLL /d`},
		{"hints and variables in each spelling", `
Hints: cb_buffer_size=1m
env: {A: b c, MY_TOKEN: x}
Public: A
STRICT: yes
matrix:
  hint: [{}, {cb_nodes: 1}, [cb_nodes=2, romio_cb_write=enable]]
  env.OMPI_MCA_io: [ompio]
  exclude: [{hint: {cb_nodes: 1}}]`, `
env.OMPI_MCA_io=ompio hint=none: A='b c' OMPI_MCA_io=ompio MY_TOKEN="${MY_TOKEN?}" pfstest run --hint=cb_buffer_size=1m --strict=true
env.OMPI_MCA_io=ompio hint.cb_nodes=2 hint.romio_cb_write=enable: A='b c' OMPI_MCA_io=ompio MY_TOKEN="${MY_TOKEN?}" pfstest run --hint=cb_buffer_size=1m --hint=cb_nodes=2 --hint=romio_cb_write=enable --strict=true`},
		{"commands", `
stall: 9s
focus: COLL
matrix:
  dir: [/a]
  include:
  - name: app
    dir: /a; b
    ranks: 4
    command: mpiexec -n ${{ ranks }} app ${{ matrix.dir }}/f`, `
dir=/a: pfstest run --focus=COLL --stall=9s /a
app: PFSTEST_DIR='/a; b' pfstest watch --stall=9s -- mpiexec -n 4 app '/a; b/f'`},
		{"benchmarks", `
focus: COLL
size: 1m
matrix:
  bench: [no, 'Tiles, chunked']
  include:
  - {name: all, bench: true, sync: yes}
  - {name: one, bench: all, pattern: tiles}`, `
bench='': pfstest run --focus=COLL
bench=tiles,chunked: pfstest bench --pattern=tiles,chunked --size=1m
all: pfstest bench --pattern=all --size=1m --sync=true
one: pfstest bench --pattern=tiles --size=1m`},
		{"anchors", "matrix:\n  include:\n  - &one {ranks: 1, wait: spin}\n  - {<<: *one, ranks: 2}", `
ranks=1 wait=spin: pfstest run --ranks=1 --wait=spin
ranks=2 wait=spin: pfstest run --ranks=2 --wait=spin`},
		{"no axes", "\uFEFF---\r\nlabel_filter: big\r\n...\r\n", "\ndefault: pfstest run --label-filter=big"},
	} {
		m, err := parse(c.file)
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
			continue
		}
		var got string
		for _, cell := range m.Cells {
			got += "\n" + cell.Name + ": " + cell.Config().Shell()
		}
		if got != c.want {
			t.Errorf("%s: got%s\nwant%s", c.name, got, c.want)
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	many := "[1" + strings.Repeat(",1", maxCells) + "]"
	for text, want := range map[string]string{
		"focus: x\nmatrix:\n  rnaks: [2]":                        `m.yaml:3: unknown key "rnaks"; did you mean "ranks"?`,
		"matrx:\n  ranks: [2]":                                   `m.yaml:1: unknown key "matrx"; did you mean "matrix"?`,
		"matrix:\n  ranks:\n  - 2\n  - 0":                        `m.yaml:4: ranks: "0": want a number`,
		"matrix:\n  ranks: [2, 2]":                               `m.yaml:2: ranks=2 is listed twice`,
		"matrix:\n  ranks: []":                                   `m.yaml:2: ranks has no values`,
		"matrix:\n  ranks: " + many:                              `m.yaml:2: this makes 4097 cells`,
		"matrix:\n  ranks: [2]\n  exclude: [{wait: spin}]":       `m.yaml:3: exclude names wait, which no axis varies`,
		"matrix:\n  ranks: [2]\n  exclude: [{ranks: 2}]":         `m.yaml:1: the matrix has no cells`,
		"matrix:\n  env.API_KEY: [a, b]":                         `m.yaml:2: env.API_KEY looks like a secret`,
		"ranks: [2, 6]":                                          `m.yaml:1: ranks takes one value here`,
		"ranks: 2\nranks: 3":                                     `m.yaml:2: "ranks" is given twice`,
		"ranks: 2\n---\nranks: 3":                                `m.yaml:2: a second document`,
		"\nhint: {cb_nodes: many}":                               `m.yaml:2: `,
		"command: a | b":                                         `m.yaml:1: command is not run by a shell`,
		"dir: /my data\ncommand: sh -c 'rm -rf ${{ dir }}/f'":    `m.yaml:1: command has ${{dir}} inside a script`,
		"dir: /a\nenv: {A: $(id)}\nwrapper: ssh n1 ${{ env.A }}": `m.yaml:1: wrapper has ${{env.A}} inside a script`,
		"command: a ${{ dir }}":                                  `m.yaml:1: command refers to dir`,
		"matrix:\n\tranks: [2]":                                  "m.yaml: yaml: line 2: found character that cannot start any token (line 2 has a tab",
		"\nbench: tile":                                          `m.yaml:2: bench: unknown pattern "tile"`,
		"bench: tiles\nmode: both":                               `m.yaml:1: unknown mode "both"`,
		"env: &a [*a]":                                           `m.yaml:1: values are nested more than 100 deep`,
		"public: {A: b}":                                         `m.yaml:1: public takes the names`,
		"matrix: {public: [A]}":                                  `m.yaml:1: public belongs at the top level`,
		"# nothing":                                              `m.yaml:1: the file has no settings`,
	} {
		if _, err := parse(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

func TestShardsShareOutEveryCellOnce(t *testing.T) {
	cells := []Cell{{Name: "a"}, {Name: "b"}, {Name: "c"}}
	var got string
	for _, text := range []string{"1/2", " 2 / 2"} {
		var shard Shard
		if err := shard.Set(text); err != nil {
			t.Fatal(err)
		}
		for _, cell := range shard.Take(cells) {
			got += cell.Name
		}
	}
	if got != "acb" || new(Shard).Set("0/2") == nil || new(Shard).Set("3/2") == nil || new(Shard).Set("1/2x") == nil {
		t.Errorf("got %q, or a bad shard was taken", got)
	}
}

// largest has 4,096 cells, and 50 KB of variables in the place that the format gives them.
func largest(format string) string {
	var variables, seeds []string
	for i := range 2500 {
		variables = append(variables, fmt.Sprintf("V%04d: some value", i))
	}
	for i := range 64 {
		seeds = append(seeds, fmt.Sprint(i+1))
	}
	return fmt.Sprintf("matrix:\n  ranks: [%s]\n  seed: [%[1]s]\n", strings.Join(seeds, ",")) + fmt.Sprintf(format, strings.Join(variables, ", "))
}

func TestCellsShareALargeEnvironment(t *testing.T) {
	for _, format := range []string{"env: {%s}", "  include: [{env: {%s}}]"} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		m := mustParse(t, largest(format))
		runtime.ReadMemStats(&after)
		if used := (after.TotalAlloc - before.TotalAlloc) >> 20; used > 50 || len(m.Cells[maxCells-1].Config().Environment()) != 2500 {
			t.Errorf("%s: expanding allocated %d MiB, or lost variables", format, used)
		}
	}
	if _, err := parse(largest("  env: [{%s}]")); err == nil || !strings.Contains(err.Error(), "m.yaml:4: the cells' names would take over") {
		t.Errorf("as an axis: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("public: [A]\nenv: {A: b, C: d}\nmatrix:\n  ranks: [2, 6]\n  hint: [{}, {cb_nodes: 1}]\n  exclude: [{ranks: 2}]\nout: x")
	f.Add("matrix:\n  env.X: [a, b]\n  include:\n  - &a {name: n, command: 'ls ${{ env.X }}', env: X=c}\n  - {<<: *a, name: m, explore: 1m, wrapper: [nice]}")
	f.Fuzz(func(t *testing.T, text string) {
		OutOf([]byte(text))
		m, err := parse(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "m.yaml:") {
				t.Fatalf("the file is not named: %v", err)
			}
			return
		}
		for _, cell := range m.Cells {
			if folder := cell.Folder(); filepath.Dir(folder) != "cells" || cell.digest() == "" || !strings.Contains(cell.Config().Shell(), " ") {
				t.Fatalf("%q goes to %q", cell.Name, folder)
			}
		}
	})
}
