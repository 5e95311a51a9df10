// What triage found at fault, and the settings that avoid it.

addPanel("blame", answers => ({
  title: `At fault: ${[...new Set(answers.map(answer => answer.text))].slice(0, 3).join("; ")}`,
  body: folded(answers, 6, some => some.map(answer => facts([
    ["at fault", answers.length > 1 && answer.text], ["why", answer.reason],
    ...(answer.facts ?? []).map(fact => [fact.label, fact.text]),
    ["specs", answer.specs?.join(" ")], ["certainty", answer.certainty],
    ...(answer.settings ?? []).map((script, i) => [i === 0 ? "avoid it with" : "or with", copyable(script)]),
  ].filter(([, text]) => text)))),
}));
