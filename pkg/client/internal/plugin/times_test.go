package plugin

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fridayEvening is the last one before the clocks of Berlin go forward.
func fridayEvening(t *testing.T) time.Time {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	return time.Date(2027, time.March, 26, 19, 0, 0, 0, berlin)
}

func TestMomentsAsPeopleTypeThem(t *testing.T) {
	now := fridayEvening(t)
	for text, want := range map[string]string{
		"2027-03-27T07:00:00+01:00":       "2027-03-27T06:00:00Z",
		"2027-03-27t07:00:00.000z":        "2027-03-27T07:00:00Z",
		"2027-03-27 07:00":                "2027-03-27T06:00:00Z",
		" 2027-03-29\u00a0 7:00 ":         "2027-03-29T05:00:00Z",
		"2027-03-27T07:00":                "2027-03-27T06:00:00Z",
		"2027-03-27 07:00:30 -0500":       "2027-03-27T12:00:30Z",
		"2027-03-27 07:00 UTC":            "2027-03-27T07:00:00Z",
		"2027-03-27 07:00 Asia/Tokyo":     "2027-03-26T22:00:00Z",
		"2027-10-31 02:30+01":             "2027-10-31T01:30:00Z",
		"monday 07:00":                    "2027-03-29T05:00:00Z",
		"Mon-Fri 07:00":                   "2027-03-29T05:00:00Z",
		"Mon-Fri 20:00":                   "2027-03-26T19:00:00Z",
		"Fri 19:00":                       "2027-04-02T17:00:00Z",
		"Sat-Mon 07:00 America/Sao_Paulo": "2027-03-27T10:00:00Z",
		formatMoment(now.Add(time.Hour)):  "2027-03-26T19:00:00Z",
	} {
		moment, err := parseUntil(text, now)
		require.NoError(t, err, text)
		assert.Equal(t, want, moment.UTC().Format(time.RFC3339), text)
	}
}

func TestMomentsThatAreRefused(t *testing.T) {
	for text, cause := range map[string]string{
		"":                           "does not name one moment",
		"04/01/2028 07:00":           "does not name one moment",
		"2028-01-04":                 "does not name one moment",
		"07:00":                      "does not name one moment",
		"2027-03-26 19:00":           "is in the past",
		"2028-02-30 07:00":           "no such date",
		"Mon 25:00":                  "no such date",
		"2027-03-28 02:30":           "the clocks change",
		"2027-10-31 02:30":           "the clocks change",
		"2028-01-04 07:00 CST":       "is no time zone",
		"2028-01-04 07:00 pm":        "is no time zone",
		"2028-01-04 07:00 Mars/Gale": "unknown time zone",
		"someday 07:00":              "is no day of the week",
	} {
		_, err := parseUntil(text, fridayEvening(t))
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{"2d": 48 * time.Hour, "1d 12h": 36 * time.Hour, "90m": 90 * time.Minute, "1w": 7 * 24 * time.Hour} {
		duration, err := parseDuration(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, duration, text)
	}
	for _, text := range []string{"", "0", "0s", "-2h", "2", "soon", "99999999999d"} {
		_, err := parseDuration(text)
		assert.ErrorContains(t, err, "is no duration", text)
	}
}
