# The .deb and the .rpm. packaging/release lays out the files and sets the variables.
name: everest
version: ${EVEREST_VERSION}
arch: ${EVEREST_ARCH}
section: devel
priority: optional
maintainer: Everest
homepage: https://everestagi.com
license: MIT
description: |-
  Shorten a coding agent's tool output before the model sees it
  Open Everest from the applications menu, or run "everest install", to set it up
  for your user. Run "everest uninstall" before you remove the package.
contents:
  - { src: "${EVEREST_PREFIX}", dst: /usr, type: tree, expand: true }
# Only the tray needs the graphics libraries.
overrides:
  deb:
    depends: [libc6 (>= 2.34)]
    recommends: [libgl1, libx11-6]
  rpm:
    depends: [glibc >= 2.34]
    recommends: [libglvnd-glx, libX11]
