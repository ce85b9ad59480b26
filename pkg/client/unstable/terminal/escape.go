// Package terminal makes other people's text safe to print.
//
// The package is exported only because truescale's main module needs it too. It may change in any release.
package terminal

import (
	"strconv"
	"strings"
	"unicode"
)

// Escape spells out each character that a terminal would act on or hide, line
// breaks included, as Go does in a string: \n, \x1b, \u202e.
func Escape(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return escaped.String()
}
