#!/bin/sh
# Prints the command that installs what building the tray needs and this machine
# lacks. It prints nothing if the tray can be built.
set -eu
cc=$(go env CC)

if [ "$(uname -s)" = Darwin ]; then
  xcode-select -p >/dev/null 2>&1 || echo "xcode-select --install"
  exit
fi

debian='' fedora='' arch=''
lacks() {
  debian="$debian $1" fedora="$fedora $2" arch="$arch $3"
}
# shellcheck disable=SC2086 # CC may hold flags
has_header() { echo "#include <$1>" | $cc -E -x c - >/dev/null 2>&1; }

has_header stdlib.h || lacks "gcc libc6-dev" gcc gcc
command -v pkg-config >/dev/null 2>&1 || lacks pkg-config pkgconf pkgconf
has_header GL/glx.h || lacks libgl1-mesa-dev mesa-libGL-devel libglvnd
for header in Xcursor/Xcursor extensions/Xrandr extensions/Xinerama extensions/XInput2 extensions/xf86vmode; do
  if ! has_header "X11/$header.h"; then
    lacks xorg-dev "libXcursor-devel libXrandr-devel libXinerama-devel libXi-devel libXxf86vm-devel" "libxcursor libxrandr libxinerama libxi libxxf86vm"
    break
  fi
done

if [ -z "$debian" ]; then
  [ "$(go env CGO_ENABLED)" = 1 ] || echo "export CGO_ENABLED=1"
elif command -v dnf >/dev/null 2>&1; then
  echo "sudo dnf install$fedora"
elif command -v pacman >/dev/null 2>&1; then
  echo "sudo pacman -S$arch"
else
  echo "sudo apt-get install$debian"
fi
