package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A load is what some processes have taken so far.
type load struct {
	at time.Time
	// wakeUps counts how often a thread has slept, and so was woken.
	wakeUps, cpuSeconds float64
}

// numberAfter reads a field of a file in /proc.
func numberAfter(file, field string) (number float64) {
	text, _ := os.ReadFile(file) // a thread may have ended
	_, rest, _ := strings.Cut(string(text), field)
	_, _ = fmt.Sscan(rest, &number)
	return number
}

func loadOf(pid string) load {
	total := load{at: time.Now()}
	threads, _ := filepath.Glob("/proc/" + pid + "/task/*")
	for _, thread := range threads {
		total.wakeUps += numberAfter(thread+"/status", "\nvoluntary_ctxt_switches:")
		total.cpuSeconds += numberAfter(thread+"/schedstat", "") / 1e9
	}
	return total
}

func (l load) corePercentSince(earlier load) float64 {
	return 100 * (l.cpuSeconds - earlier.cpuSeconds) / l.at.Sub(earlier.at).Seconds()
}

// BenchmarkTray measures the tray on three years of history: idle, and with Savings open while an agent runs.
func BenchmarkTray(b *testing.B) {
	const span = 65 * time.Second // it holds one of the tray's reads by the clock
	u, s := newTrayUser(b), newSession(b).withPanel()
	fillHistory(b, u.user, 3*365)
	tray := s.startTray(u.user, u.desktop(), "--background")
	pid := strconv.Itoa(tray.Process.Pid)
	measureIdle := func(name string) {
		time.Sleep(5 * time.Second)
		before := loadOf(pid)
		time.Sleep(span)
		after := loadOf(pid)
		b.ReportMetric((after.wakeUps-before.wakeUps)/span.Seconds(), "wakeups/s-"+name)
		b.ReportMetric(after.corePercentSince(before), "%cpu-"+name)
		b.ReportMetric(numberAfter("/proc/"+pid+"/status", "VmRSS:")*1024/1e6, "MB-"+name)
		b.ReportMetric(numberAfter("/proc/"+pid+"/status", "RssAnon:")*1024/1e6, "MB-private-"+name)
	}
	s.line("Quit")
	measureIdle("started")

	// The first window of all also builds the caches of the fonts and the shaders.
	for _, name := range []string{"first", "again"} {
		s.choose("Savings")
		began := time.Now()
		id := s.window("Everest savings")
		eventually(b, "the chart is drawn", func() bool { return s.showsChart(id) })
		b.ReportMetric(time.Since(began).Seconds(), "s-to-open-"+name)
		b.ReportMetric(loadOf(tray.windowProcesses()[0]).cpuSeconds, "cpu-s-to-open-"+name)
		s.leave("Everest savings", "Escape")
		eventually(b, "the windows' process ends", func() bool { return len(tray.windowProcesses()) == 0 })
	}

	s.choose("Savings")
	s.window("Everest savings")
	u.isShortened("first", 3000)
	time.Sleep(5 * time.Second)
	child := tray.windowProcesses()[0]
	before := loadOf(child)
	for n := range 30 {
		u.isShortened(fmt.Sprint("call", n), 300+n)
		time.Sleep(2 * time.Second)
	}
	b.ReportMetric(loadOf(child).corePercentSince(before), "%cpu-savings-open")
	s.leave("Everest savings", "Escape")
	measureIdle("after-work")
}

// showsChart reports whether there is any of the bars' blue along the foot of the chart.
func (s *session) showsChart(id string) bool {
	pixels, _ := s.daemon("import", "-silent", "-window", id, "-crop", "500x1+100+385", "-depth", "8", "rgb:-").Output()
	return bytes.Contains(pixels, []byte{0x25, 0x63, 0xeb}) || bytes.Contains(pixels, []byte{0x3f, 0x7b, 0xf2})
}
