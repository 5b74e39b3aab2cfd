package instance

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"
)

// crashesVariable counts the starts in a row that have ended in a crash within a minute.
const crashesVariable = "EVEREST_TRAY_CRASHES"

// The watchdog sleeps until its input ends, which it does with this process. Unless it has been dismissed by then, it becomes the new tray.
const watchdogScript = `read -r _ && exit
crashes=$1 started=$2
shift 2
[ $(($(date +%s) - started)) -lt 60 ] || crashes=0
[ "$crashes" -lt 3 ] || exit
sleep 1
export ` + crashesVariable + `=$((crashes + 1))
exec "$@" </dev/null`

// StartWatchdog has a command line run if this process ends without calling dismiss. Nothing restarts a desktop's autostart entry.
// After a few quick crashes in a row it gives up.
func StartWatchdog(command ...string) (dismiss func()) {
	crashes, _ := strconv.Atoi(os.Getenv(crashesVariable)) // a first start has none
	_ = os.Unsetenv(crashesVariable)
	arguments := []string{"-c", watchdogScript, "everest-watchdog", strconv.Itoa(crashes), fmt.Sprint(time.Now().Unix())}
	watchdog := exec.Command("/bin/sh", append(arguments, command...)...)
	input, err := watchdog.StdinPipe()
	if err != nil || watchdog.Start() != nil {
		return func() {} // the tray works without one
	}
	return func() {
		_, _ = fmt.Fprintln(input)
		_ = watchdog.Wait()
	}
}
