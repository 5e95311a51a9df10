package judge

// So many ranks get a spec's plain expected time.
const (
	ranksOnOneMachine = 16  // they share its cores and its client
	ranksInAll        = 512 // they share the servers, since each opens and closes every file
)

// Allowance multiplies a spec's expected time, given all ranks and the most on one machine.
func Allowance(ranks, onBusiestMachine int) float64 {
	return max(1, float64(onBusiestMachine)/ranksOnOneMachine, float64(ranks)/ranksInAll)
}
