#!/bin/sh
# Installs the application on a Mac, works it as Finder and a logout would, and uninstalls it.
# Launch Services knows only the real home, so this is for a machine that is thrown away afterwards.
set -eu
cd "$(dirname "$0")/.."
[ "${CI:-}" = true ] || { echo "$0 changes this user's own files, so it runs only with CI=true" >&2; exit 2; }

id=com.everestagi.everest
app=$HOME/Applications/Everest.app
tray=$app/Contents/MacOS/everest-desktop
login_item=$HOME/Library/LaunchAgents/$id.plist

# await WHAT COMMAND... waits for something that another process does.
await() {
  what=$1
  shift
  for _ in $(seq 60); do
    if "$@"; then return; fi
    sleep 1
  done
  echo "gave up waiting until $what" >&2
  cat "$HOME/.local/state/everest/everest.log" >&2
  exit 1
}

tray_id() { pgrep -f "^$tray --background"; }
has_ended() { ! pgrep -f "^$tray"; }
proxy_listens() { nc -z 127.0.0.1 8848; }
is_not() { tray_id | grep -vx "$1"; }
is_out_of_the_dock() { lsappinfo info -only ApplicationType "$(lsappinfo find "pid=$1")" | grep UIElement; }

make install
codesign --verify --deep --strict "$app"
plutil -lint "$app/Contents/Info.plist" "$login_item"
await "the proxy listens" proxy_listens
await "the tray has no Dock icon" is_out_of_the_dock "$(tray_id)"

open "$app"
await "opening it again shows a window" pgrep -f "^$tray --windows"
await "the window has no Dock icon" is_out_of_the_dock "$(pgrep -f "^$tray --windows")"

# A logout sends each process this request.
for process in $(pgrep -f "^$tray"); do
  osascript -l JavaScript -e "ObjC.import('AppKit'); \$.NSRunningApplication.runningApplicationWithProcessIdentifier($process).terminate"
done
await "it agrees to end" has_ended

launchctl bootstrap "gui/$(id -u)" "$login_item"
await "the login item starts it" proxy_listens
crashed=$(tray_id)
kill -KILL "$crashed"
await "it is started again after a crash" is_not "$crashed"
await "the proxy listens again" proxy_listens

make uninstall FLAGS=--purge
await "it has gone" has_ended
[ ! -e "$app" ]
[ ! -e "$login_item" ]
