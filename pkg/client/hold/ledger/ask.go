package ledger

import (
	"strconv"
	"strings"
)

// A held workload carries what its count is to be afterwards. So that is stored in the same write as the count,
// and no race or interruption can separate the two. Admission keeps these annotations from other writers.
const (
	// BeforeAnnotation is the reconciler's record of the workload before the hold.
	BeforeAnnotation = "truescale/before-hold"
	// HeldAnnotation holds the [Entry.Message], for people who look at the workload. No program reads it.
	HeldAnnotation = "truescale/held"
	// AskAnnotation holds an [Ask], and is written by admission. Its change also shows a deploy tool that
	// compares a dry run with the live object, as Flux does, that the manifest has changed.
	AskAnnotation = "truescale/asked-replicas"
)

// Ask is what deploys have said about the count during a hold. Its text is like "6" or "created 3 omitted".
type Ask struct {
	// Replicas is the last count that a deploy stated.
	Replicas *int32
	// Created is true if the workload was created with that count, or with none.
	Created bool
	// Omitted is true if the last deploy left the count out.
	Omitted bool
}

// ParseAsk reads the value of [AskAnnotation]. It ignores words that it does not know.
func ParseAsk(text string) Ask {
	var ask Ask
	for word := range strings.FieldsSeq(text) {
		if count, err := strconv.ParseUint(word, 10, 31); err == nil {
			ask.Replicas = new(int32(count))
		}
		ask.Created = ask.Created || word == "created"
		ask.Omitted = ask.Omitted || word == "omitted"
	}
	return ask
}

// String returns the value of [AskAnnotation], which is empty if nothing was asked.
func (a Ask) String() string {
	var words []string
	if a.Created {
		words = append(words, "created")
	}
	if a.Replicas != nil {
		words = append(words, strconv.Itoa(int(*a.Replicas)))
	}
	if a.Omitted {
		words = append(words, "omitted")
	}
	return strings.Join(words, " ")
}
