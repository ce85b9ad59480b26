package main

import (
	"fmt"
	"runtime"
	"slices"
)

const lineFormat = "%-46s %12s %12s %7s %13s  %s\n"

func printHeader() {
	fmt.Printf("%s/%s, %d cores. The ratio is ours to stock's over all rounds; the spread is that of the single rounds.\n\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	fmt.Printf(lineFormat, "", "stock", "ours", "ratio", "spread", "target")
}

// target bounds a ratio. The zero value is no target.
type target struct {
	atMost, atLeast float64
}

func (t target) judge(ratio float64) string {
	switch {
	case t.atMost > 0:
		return verdict(fmt.Sprintf("at most %g", t.atMost), ratio <= t.atMost)
	case t.atLeast > 0:
		return verdict(fmt.Sprintf("at least %g", t.atLeast), ratio >= t.atLeast)
	default:
		return ""
	}
}

func verdict(goal string, met bool) string {
	if met {
		return goal + ": met"
	}
	return goal + ": MISSED"
}

// samples holds one figure for each server and round.
type samples [2][]float64

func (s *samples) add(server int, value float64) { s[server] = append(s[server], value) }

func (s *samples) print(name, format string, goal target) {
	ratios := make([]float64, len(s[ours]))
	for i := range ratios {
		ratios[i] = s[ours][i] / s[stock][i]
	}
	ratio := mean(s[ours]) / mean(s[stock])
	fmt.Printf(lineFormat, name, fmt.Sprintf(format, mean(s[stock])), fmt.Sprintf(format, mean(s[ours])), fmt.Sprintf("%.2f", ratio),
		fmt.Sprintf("%.2f–%.2f", slices.Min(ratios), slices.Max(ratios)), goal.judge(ratio))
}

func mean(values []float64) float64 {
	var sum float64
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}
