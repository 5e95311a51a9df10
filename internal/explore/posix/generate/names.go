package generate

import (
	"path"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/explore/random"
	"github.com/pfstest/pfstest/internal/history/program"
)

// useFolders sets the names of a program about names.
func (b *builder) useFolders() (inFolders bool) {
	b.names = []string{"a", "b", "c"}[:random.Pick(b, 2, 2, 3)]
	b.anchor, b.unit, b.longest = 0, b.Page, 3*b.Page
	if inFolders = b.Chance(0.35); inFolders {
		b.names, b.folders = []string{"a", "d/a", "d/b", "e/a"}, []string{"d", "e"}
		b.add(program.Step{Rank: b.ranks[0], Call: program.Mkdir, Name: "d"})
	}
	return inFolders
}

// naming creates, renames, links and removes files, some of them open, and lists them.
func (b *builder) naming() {
	kinds := slices.Concat([]kind{writing, opening, random.Pick(b, naming...)}, b.some(0.45, naming, []kind{creating, closing, closing, listing, reading, sizing, plain(program.Stat)}),
		b.some(0.12, []kind{appending, truncating, emptying, syncing, plain(program.Links), plain(program.SyncFolder)}))
	if b.useFolders() {
		kinds = append(kinds, foldering, renaming)
	}
	if b.Chance(0.05) {
		b.do(b.actor(2), move{call: program.Populate})
		kinds = append(kinds, plain(program.List, program.Depopulate))
	}
	b.wander(3+int(b.UpTo(30)), 1+b.IntN(3), kinds)
	b.listFolders()
	b.inspect()
}

func (b *builder) listFolders() {
	for _, folder := range append([]string{"."}, b.folders...) {
		if b.model.Named(folder).IsFolder {
			b.add(program.Step{Rank: b.actor(4), Call: random.Pick(b, program.List, program.ListAndStat, program.Depopulate), Name: folder})
		}
	}
}

// shortName is a length that every filesystem takes.
const shortName = 14

// unusualName begins with a letter. It is long, or has characters that a path in a URL or in a table may not have.
func (b *builder) unusualName(letter string) string {
	if b.Chance(0.4) {
		return letter + random.Pick(b, " b", "+b", "%20b", "%", "é", "名前", ",=@", ".tmp", "..b")
	}
	return letter + strings.Repeat("x", min(random.Pick(b, 255, 255, 254, 200, 129, 65), b.longestName)-1)
}

// descend makes a chain of folders, and returns the last.
func (b *builder) descend(depth int) (folder string) {
	for level := 0; level < depth && len(folder) < program.MaxPath/2 && (!b.shallow || level == 0); level++ {
		folder = path.Join(folder, "d")
		b.add(program.Step{Rank: b.ranks[0], Call: program.Mkdir, Name: folder})
	}
	return folder
}

// trees moves folders with what is in them, and has symbolic links, unusual names, nameless files, and names that change their kind.
func (b *builder) trees() {
	b.anchor, b.unit, b.longest = 0, b.Page, b.Page
	deep, file := b.descend(random.Pick(b, 1, 1, 2, 2, 2, 3, 3, 5, 9, 17, 33, 65)), "b"
	if b.Chance(0.3) {
		file = b.unusualName("b")
	}
	// The last of these are where the others are once "d" has become "e", or "l" leads to it.
	b.folders = []string{"d", deep, deep + "/e", random.Pick(b, "e", "e", "e", b.unusualName("e")), "e" + deep[1:]}
	b.names = []string{random.Pick(b, "a", file), deep + "/a", deep + "/" + file, random.Pick(b, deep+"/e/a", "l/a"), "e" + deep[1:] + "/a"}
	b.links = []string{"l", random.Pick(b, "m", deep+"/l")}
	kinds := slices.Concat([]kind{writing, renaming, random.Pick(b, foldering, symlinking)}, b.some(0.15, rare, setting),
		b.some(0.35, naming, []kind{foldering, symlinking, creating, opening, closing, reading, sizing, getting, plain(program.List, program.Relist), plain(program.Type, program.Readlink, program.Lstat)}))
	actors := 1 + b.IntN(3)
	for range 1 + b.IntN(3) {
		b.wander(2+int(b.UpTo(12)), actors, kinds)
		if b.Chance(0.15) {
			b.publish(b.actor(actors))
		}
	}
	if b.Chance(0.15) {
		b.swapLink()
	}
	for _, name := range slices.Concat(b.links, b.folders) {
		b.add(program.Step{Rank: b.actor(4), Call: random.Pick(b, program.Type, program.Readlink), Name: name})
	}
	b.listFolders()
	b.inspect()
}

// publish writes a file that has no name, and mostly gives it one.
func (b *builder) publish(rank int) {
	d := b.made(b.step(rank, move{call: program.Tmpfile}, true))
	write, link := through(d, program.Pwrite), through(d, program.LinkFD)
	write.Length, link.Name = b.length(), b.file()
	if b.add(write) && b.Chance(0.8) {
		b.add(link)
	}
}

// swapLink replaces a symbolic link while others read it, as a deployment does.
func (b *builder) swapLink() {
	for _, name := range []string{"current", "next"} {
		b.add(program.Step{Rank: b.ranks[0], Call: program.Symlink, Name: name, To: b.target()})
	}
	b.tryRace(func() []program.Step {
		return []program.Step{{Rank: b.ranks[0], Call: program.Rename, Name: "next", To: "current"}, {Rank: b.other(1), Call: program.Readlink, Name: "current", Watch: true}}
	})
}

// attributes sets modes, times and extended attributes among other changes, and reads them back.
func (b *builder) attributes() {
	b.longest = 3 * b.Page
	sets := random.Pick(b, setting...)
	if b.prepare(0.6); b.Chance(0.2) {
		b.useFolders()
	}
	b.wander(3+int(b.UpTo(16)), 2, slices.Concat([]kind{sets, sets, writing, getting}, b.some(0.2, setting, changing, handling, naming)))
	for _, m := range getting {
		b.do(b.actor(2), m)
	}
	b.inspect()
}
