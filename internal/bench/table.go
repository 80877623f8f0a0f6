package main

import (
	"fmt"
	"io"
	"math"
	"text/tabwriter"
)

// A goal bounds the ratio of Sluice's figure to another.
type goal struct {
	ratio   float64
	ceiling bool
}

func least(ratio float64) goal { return goal{ratio, false} }
func most(ratio float64) goal  { return goal{ratio, true} }

// sameMemory allows for the collector's timing, which alone moves a peak by a tenth.
var sameMemory = most(1.2)

func (g goal) String() string {
	if g.ceiling {
		return fmt.Sprint("≤ ", g.ratio)
	}
	return fmt.Sprint("≥ ", g.ratio)
}

// A row is one line of the table that ends a run.
type row struct {
	measure, ours, other string
	ratio                float64
	goal                 goal
}

// outcome does not count a figure of 0 as low: it is what a system without /proc gives.
func (r row) outcome() string {
	switch {
	case r.ratio <= 0 || math.IsNaN(r.ratio) || math.IsInf(r.ratio, 0):
		return "NOT MEASURED"
	case r.goal.ceiling && r.ratio > r.goal.ratio, !r.goal.ceiling && r.ratio < r.goal.ratio:
		return "MISSED"
	}
	return "met"
}

func report(what, format string, figures ...any) {
	fmt.Printf("%-64s %s\n", what, fmt.Sprintf(format, figures...))
}

// versus reports a figure beside another's, and keeps both for the table.
func (b *bench) versus(measure, format string, ours float64, other string, theirs float64, want goal) {
	r := row{measure, fmt.Sprintf(format, ours), fmt.Sprintf("%s: "+format, other, theirs), ours / theirs, want}
	b.rows = append(b.rows, r)
	report(measure, "%s   (%s; ratio %.2f, goal %v: %s)", r.ours, r.other, r.ratio, want, r.outcome())
}

func (b *bench) atLeast(measure, format string, figure, target float64) {
	b.versus(measure, format, figure, "target", target, least(1))
}

func (b *bench) atMost(measure, format string, figure, target float64) {
	b.versus(measure, format, figure, "target", target, most(1))
}

func printTable(w io.Writer, rows []row) error {
	table, met := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), 0
	fmt.Fprintln(table, "\nMeasure\tSluice\tPeer or target\tRatio\tGoal\tOutcome")
	for _, r := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s\t%.2f\t%v\t%s\n", r.measure, r.ours, r.other, r.ratio, r.goal, r.outcome())
		if r.outcome() == "met" {
			met++
		}
	}
	fmt.Fprintf(table, "\n%d of %d targets met\n", met, len(rows))
	return table.Flush()
}
