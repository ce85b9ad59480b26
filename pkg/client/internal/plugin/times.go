package plugin

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // The plugin's image has no time zones of its own.

	"github.com/prometheus/common/model"
)

// parseDuration reads a positive duration, which may have days and weeks.
func parseDuration(text string) (time.Duration, error) {
	duration, err := model.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || duration <= 0 {
		return 0, fmt.Errorf("%q is no duration such as 90m, 2h30m or 2d", text)
	}
	return time.Duration(duration), nil
}

// formatMoment writes a moment in local time, in a form that parseUntil reads.
func formatMoment(moment time.Time) string {
	return moment.Local().Format("2006-01-02 15:04:05 -07:00")
}

// momentParts splits a moment into its date or its days of the week, its time of day, and its zone.
var momentParts = regexp.MustCompile(`^(?:(\d{4}-\d\d-\d\d)[Tt ]|([A-Za-z]+(?:-[A-Za-z]+)?) )(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?) ?(.*)$`)

// parseUntil reads a moment after now. One with no zone is in that of now.
func parseUntil(text string, now time.Time) (time.Time, error) {
	parts := momentParts.FindStringSubmatch(strings.Join(strings.Fields(text), " "))
	if parts == nil {
		return time.Time{}, fmt.Errorf(`%q does not name one moment: give the day and the time as in "2027-01-04 07:00", `+
			`"2027-01-04T07:00:00+01:00" or "Mon 07:00 Europe/Berlin"`, text)
	}
	moment, err := momentOf(parts[1], parts[2], parts[3], parts[4], now)
	if err != nil {
		return time.Time{}, fmt.Errorf("%q: %w", text, err)
	}
	if !moment.After(now) {
		return time.Time{}, fmt.Errorf("%s is in the past: it is now %s", formatMoment(moment), formatMoment(now))
	}
	return moment, nil
}

// momentOf takes either a date or weekdays. For the latter it returns the next such moment.
func momentOf(date, weekdays, clock, zoneName string, now time.Time) (time.Time, error) {
	zone, err := parseZone(zoneName, now.Location())
	if err != nil {
		return time.Time{}, err
	}
	if strings.Count(clock, ":") == 1 {
		clock += ":00"
	}
	if date != "" {
		return onClock(date+" "+clock, zone)
	}
	days, err := parseWeekdays(weekdays)
	if err != nil {
		return time.Time{}, err
	}
	for day := now.In(zone); ; day = day.AddDate(0, 0, 1) {
		if !slices.Contains(days, day.Weekday()) {
			continue
		}
		if moment, err := onClock(day.Format(time.DateOnly)+" "+clock, zone); err != nil || moment.After(now) {
			return moment, err
		}
	}
}

// onClock returns the one moment at which the clocks of a zone show a date and a time.
func onClock(text string, zone *time.Location) (time.Time, error) {
	shown, err := time.Parse(time.DateTime, text)
	if err != nil {
		return time.Time{}, errors.New("there is no such date or time of day")
	}
	// The clocks change at most once in two days.
	var moments []time.Time
	for _, near := range []time.Time{shown.AddDate(0, 0, -1), shown.AddDate(0, 0, 1)} {
		_, offset := near.In(zone).Zone()
		moment := shown.Add(-time.Duration(offset) * time.Second).In(zone)
		if _, actual := moment.Zone(); actual == offset && !slices.ContainsFunc(moments, moment.Equal) {
			moments = append(moments, moment)
		}
	}
	if len(moments) != 1 {
		return time.Time{}, errors.New("the clocks change then, so that time is skipped or comes twice: add an offset such as +01:00")
	}
	return moments[0], nil
}

// parseZone takes no abbreviation but UTC, because the others are not unique.
func parseZone(name string, local *time.Location) (*time.Location, error) {
	switch {
	case name == "":
		return local, nil
	case strings.EqualFold(name, "UTC"), strings.EqualFold(name, "Z"):
		return time.UTC, nil
	case strings.Contains(name, "/"):
		return time.LoadLocation(name)
	}
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if parsed, err := time.Parse(layout, name); err == nil {
			_, offset := parsed.Zone()
			return time.FixedZone("", offset), nil
		}
	}
	return nil, fmt.Errorf("%q is no time zone such as UTC, +01:00 or Europe/Berlin", name)
}

// parseWeekdays reads a day such as "Mon" or "monday", or a range such as "Mon-Fri".
func parseWeekdays(text string) ([]time.Weekday, error) {
	var ends []time.Weekday
	for name := range strings.SplitSeq(text, "-") {
		day := time.Sunday
		for day <= time.Saturday && !strings.EqualFold(name, day.String()) && !strings.EqualFold(name, day.String()[:3]) {
			day++
		}
		if day > time.Saturday {
			return nil, fmt.Errorf("%q is no day of the week", name)
		}
		ends = append(ends, day)
	}
	days := []time.Weekday{ends[0]}
	for day := ends[0]; day != ends[len(ends)-1]; {
		day = (day + 1) % 7
		days = append(days, day)
	}
	return days, nil
}
