package compress

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"everestagi.com/everest/internal/engine/notice"
)

// reports has one failure as each of some runners reports it. CAUSE stands for its message.
var reports = map[string]string{
	"npx mocha": "  #N) Shop\n       adds the item_#N:\n     Error: CAUSE\n      at open (src/db.js:20:11)\n" +
		"      at Cart.add (src/cart.js:27:3)\n      at process.tick (node:internal/timers:9:1)\n",
	"rake test": "Error:\nShopTest#test_item_#N:\nPG::ConnectionBad: CAUSE\n    lib/db.rb:9:in `open'\n" +
		"    lib/cart.rb:12:in `add'\n    lib/shop.rb:40:in `each'\n",
	"dotnet test": "  Fehler Shop.Tests.item_#N [3 ms]\n  Fehlermeldung:\n   System.InvalidOperationException : CAUSE\n  Stapelverfolgung:\n" +
		"     bei Shop.Db.Open() in /app/Db.cs:Zeile 9.\n     bei Shop.Cart.Add() in /app/Cart.cs:Zeile 12.\n" +
		"     bei Shop.Run() in /app/Shop.cs:Zeile 40.",
	"mvn test": "[ERROR] shop.CartTest.item_#N -- Time elapsed: 0.0#N s <<< ERROR!\njava.lang.IllegalStateException: CAUSE\n" +
		"\tat shop.Db.open(Db.java:9)\n\tat shop.Cart.add(Cart.java:12)\n\tat shop.Shop.run(Shop.java:40)\n",
}

func report(cmd string, n int, cause string) string {
	return linesFrom(n, 1, strings.Replace(reports[cmd], "CAUSE", cause, 1))
}

func TestOneTracebackIsGivenOnceWithAllItsNames(t *testing.T) {
	for cmd := range reports {
		for _, count := range []int{100, 1000} {
			t.Run(fmt.Sprintf("%s/%d", cmd, count), func(t *testing.T) {
				var output strings.Builder
				for n := range count {
					output.WriteString(report(cmd, n, "the database is not running"))
				}
				in := input(cmd, output.String())
				in.Lossless = true
				got := sent(t, in)
				if expand(t, got, nil) != output.String() {
					t.Fatalf("it expands to something else:\n%.2000s", got)
				}
				wantAtMost(t, got, output.Len()*2/5)
			})
		}
	}
}

func TestEveryNameStaysAmongTracebacksThatDiffer(t *testing.T) {
	causes := []string{"the database is not running", "the database is not running\n    (tried twice)", "no such table"}
	rapid.Check(t, func(t *rapid.T) {
		cmd := rapid.SampledFrom([]string{"npx mocha", "rake test", "dotnet test", "mvn test"}).Draw(t, "command")
		var output strings.Builder
		count := 0
		for _, run := range rapid.SliceOfN(rapid.IntRange(1, 9), 20, 60).Draw(t, "runs") {
			cause := rapid.SampledFrom(causes).Draw(t, "cause")
			for range run {
				output.WriteString(report(cmd, count, cause))
				count++
			}
		}
		output.WriteString(report(cmd, count, "the disk is full"))
		original := output.String()
		got := sent(t, input(cmd, original))
		if expand(t, got, strings.Split(original, "\n")) != original {
			t.Fatalf("it expands to something else:\n%.3000s", got)
		}
		for line := range strings.Lines(original) {
			if (strings.Contains(line, "item_") || strings.Contains(line, "disk")) && !strings.Contains(got, line) {
				t.Fatalf("%q is out of sight in\n%.3000s", line, got)
			}
		}
	})
}

func TestSeveralReportsAreNeverOneBlock(t *testing.T) {
	var output strings.Builder
	count := 0
	for i, run := range []int{16, 1, 4, 6, 4, 5, 10} {
		cause := "the database is not running"
		if i == 1 || i == 3 || i > 4 {
			cause = "no such table"
		}
		for range run {
			output.WriteString(report("npx mocha", count, cause))
			count++
		}
	}
	output.WriteString(report("npx mocha", count, "the disk is full"))
	if got := sent(t, input("npx mocha", output.String())); expand(t, got, nil) != output.String() {
		t.Errorf("it expands to something else:\n%s", got)
	}
}

func TestTheRoundsOfARetryAreCounted(t *testing.T) {
	const round = "+ test -S run/db.sock\n+ sleep 1\n"
	got := sent(t, input("bash -x wait.sh", strings.Repeat(round, 600)+"gave up\n"))
	if want := round + "[the 2 lines above come 599 more times]\ngave up\n"; got != want {
		t.Errorf("got\n%.600s", got)
	}
}

func TestAWarningThatComesForEachRowIsCounted(t *testing.T) {
	const warning = "/app/etl.py:88: CopyWarning: \nA value is being set on a copy.\n\n  part[\"day\"] = day\n"
	got := sent(t, input("python etl.py", strings.Repeat(warning, 600)+"done\n"))
	if want := warning + "[the 4 lines above come 599 more times]\ndone\n"; got != want {
		t.Errorf("got\n%.600s", got)
	}
}

func TestALoggedTracebackFoldsWithItsRequestIDs(t *testing.T) {
	output := lines(600, "2026-09-14 06:00:00 ERROR [exec-#N] request 7f#Na failed\njava.sql.SQLException: no connection is free\n"+
		"\tat shop.Db.open(Db.java:9)\n\tat shop.Cart.add(Cart.java:12)\n\tat shop.Shop.run(Shop.java:40)")
	got := sent(t, input("kubectl logs shop", output))
	wantAll(t, got, "request 7f1a failed", "no connection is free", "Shop.java:40", `gaps: "java.sql.SQLException`)
	wantAtMost(t, got, len(output)/10)
	if strings.Contains(got, notice.Early) {
		t.Errorf("lines that only repeat are said to be unread:\n%s", got)
	}
}

func TestRecordsThatShowNoFailureKeepTheirRows(t *testing.T) {
	output := lines(40, "- name: service_#N\n  image: registry.test/shop:1.2\n  restart: unless-stopped")
	if got := sent(t, input("./render", output)); got != output {
		t.Errorf("got\n%.600s", got)
	}
}
