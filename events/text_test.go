package events_test

import (
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"example.com/sluice/events"
	"example.com/sluice/internal/testenv"
)

func TestTextIsTheSameHoweverItWasSaved(t *testing.T) {
	const text = "café\n\nsecond\n"
	for name, saved := range testenv.Savings {
		var lines []string
		for line, err := range events.Lines(iotest.OneByteReader(strings.NewReader(saved(text)))) {
			testenv.Must(t, err)
			lines = append(lines, strings.TrimSpace(string(line.Text)))
		}
		if !slices.Equal(lines, []string{"café", "second"}) {
			t.Errorf("%s: the lines are %q", name, lines)
		}
	}
	var numbers []int
	for line, err := range events.Lines(iotest.OneByteReader(strings.NewReader("a\r\n\r\nb\r\rc\nd"))) {
		if err != nil {
			t.Fatal(err)
		}
		numbers = append(numbers, line.Number)
	}
	if got := fmt.Sprint(numbers); got != "[1 3 5 6]" {
		t.Errorf("the lines' numbers are %s", got)
	}
}

func TestNoPEMBlockIsPassedOver(t *testing.T) {
	block := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: make([]byte, 100)}))
	for name, saved := range testenv.Savings {
		text, err := events.ReadText(strings.NewReader(saved(block)))
		testenv.Must(t, err)
		if got := string(events.TidyPEM(text + "\uFEFF" + text)); got != block+block {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestAZoneNeedsNoColon(t *testing.T) {
	if got, err := events.ParseTime("2027-01-02 11:30:00.5+0130"); err != nil || !got.Equal(time.Date(2027, 1, 2, 10, 0, 0, 5e8, time.UTC)) {
		t.Error(got, err)
	}
}
