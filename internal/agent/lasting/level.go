package lasting

import (
	"net/http"
	"slices"

	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/state/config"
)

// levelOf gives the level that a request asks for, or "" for the config file's.
func levelOf(header http.Header) config.Level {
	level := config.Level(header.Get(proxy.LevelHeader))
	if !slices.Contains(config.Levels(), level) {
		return ""
	}
	return level
}
