package main

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseSteps(t *testing.T) {
	const block = "```console\n$ first\n$ second\nsymptom\n```\n"
	found, steps, err := parseSteps("before\n" + block + "after\n")
	require.NoError(t, err)
	assert.Equal(t, block, found)
	assert.Equal(t, []step{{command: "first"}, {command: "second", symptoms: []string{"symptom"}}}, steps)

	for draft, want := range map[string]string{
		"prose alone":                "found 0 console blocks",
		block + block:                "found 2 console blocks",
		"```console\n$ first\n```\n": "nothing would be checked",
	} {
		_, _, err := parseSteps(draft)
		assert.ErrorContains(t, err, want)
	}
}

func TestJudges(t *testing.T) {
	failed := errors.New("exit status 1")
	for _, tc := range []struct {
		name           string
		symptoms       []string
		output         string
		exit           error
		fault, noFault bool
	}{
		{name: "set-up that succeeds", fault: true, noFault: true},
		{name: "set-up that fails", exit: failed},
		{name: "symptom shows", symptoms: []string{"500"}, output: "code 500", exit: failed, fault: true},
		{name: "symptom is gone", symptoms: []string{"500"}, output: "code 409", exit: failed, noFault: true},
		{name: "one of two shows", symptoms: []string{"500", "code"}, output: "code 409"},
	} {
		s := step{symptoms: tc.symptoms}
		assert.Equal(t, tc.fault, s.showsFault(tc.output, tc.exit) == nil, tc.name)
		assert.Equal(t, tc.noFault, s.showsNoFault(tc.output, tc.exit) == nil, tc.name)
	}
}
